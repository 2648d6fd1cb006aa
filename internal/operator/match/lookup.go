package match

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// moment is when a match was made: in the log's time, and on the clock.
type moment struct{ log, now int64 }

func (c *Join) moment() moment { return moment{c.clock.Log, c.swept} }

// obstacle is what a row waits for. Its table is nil for nothing.
type obstacle struct {
	table *lookupTable
	// key is the one that the table lacks. If it is empty, the table is a history that has
	// the key found, and may yet get a change of it that is dated by date.
	key, found string
	date       int64 // the row's, in a history
}

// lookUp looks a match up in each table in turn, and puts it to the join's where on the
// way. Unless it returns an obstacle, the outcome is decided: it is still a Row if it
// has all that it needs.
func (c *Join) lookUp(o *outcome, made moment) obstacle {
	order, beforeWhere := c.reader.LookupOrder()
	asked := 0
	for ; o.Kind == operator.Row; asked++ {
		if asked == beforeWhere && asked < len(order) {
			c.screen(o)
		}
		if asked == len(order) || o.Kind != operator.Row {
			break
		}
		if in := c.ask(c.tables[order[asked]], o, made); in.table != nil {
			return in
		}
	}
	o.asked = order[:asked]
	if c.countLookups(o); o.Kind == operator.Row && beforeWhere == len(order) {
		c.screen(o)
	}
	return obstacle{}
}

// ask looks a match up in one table.
func (c *Join) ask(t *lookupTable, o *outcome, made moment) obstacle {
	c.age(t)
	var keyed, tooOld bool
	var date int64
	if t.asked, keyed = c.reader.AppendLookup(t.asked[:0], t.input, match{o}); t.history() {
		date, _ = match{o}.Time(o.Members[0].Source)
	}
	switch {
	case !keyed:
		t.asked, t.found = t.asked[:0], table.Entry{}
	case !t.history():
		t.find(0)
	default:
		// Whether earlier versions are still held must decide nothing.
		horizon := c.horizon(made.now)
		t.find(max(date, horizon))
		tooOld = date < horizon && (t.found.Removal() || t.found.Time > date)
	}

	mayWait := keyed && !c.fromFiles && t.Wait > 0 && c.clock.Log <= made.log+int64(t.Wait)
	switch hit := !t.found.Removal(); {
	case tooOld:
		o.lacked = t
		o.fail(record.Late, fmt.Sprintf("the row is dated %s and came late, when table %s no longer had the version of %s from that time",
			formatTime(date), t.Name, quoteKey(t.asked)))
	case mayWait && !hit:
		return obstacle{table: t, key: string(t.asked), date: date}
	case mayWait && t.history() && !c.passed(t, date):
		return c.awaitLater(t, date)
	case !hit && !t.Optional:
		o.miss(t, date)
	}
	return obstacle{}
}

// awaitLater returns no obstacle if the key just found in a history has a change dated later.
func (c *Join) awaitLater(t *lookupTable, date int64) obstacle {
	var newest table.Entry
	switch t.entries.Newest(t.found.Key, &newest); {
	case c.byV2():
		return obstacle{table: t, date: date}
	case newest.Time > date:
		return obstacle{}
	}
	return obstacle{table: t, found: string(t.found.Key), date: date}
}

// find looks for the key that is asked for, in a history as of a time.
func (t *lookupTable) find(at int64) {
	if t.findKey(t.asked, at); !t.decodes || !t.found.Removal() && !record.MayBeEncoded(t.asked) {
		return
	}
	// What has been found may be the encoded form of another value, so this one's own counts first.
	if t.otherForm = record.AppendEncodedKey(t.otherForm[:0], t.asked); !bytes.Equal(t.otherForm, t.asked) {
		plain := t.found
		if t.findKey(t.otherForm, at); t.found.Removal() {
			t.found = plain
		}
	}
}

func (t *lookupTable) findKey(key []byte, at int64) {
	if t.history() {
		t.found, _ = t.entries.At(key, at)
	} else {
		t.entries.Newest(key, &t.found)
	}
}

// decode returns the value that a key stands for, if the key is an encoded one.
func (t *lookupTable) decode(key []byte) (_ []byte, encoded bool) {
	if t.decodes {
		t.otherForm, encoded = record.AppendDecodedKey(t.otherForm[:0], key)
	}
	return t.otherForm, encoded
}

func (o *outcome) miss(t *lookupTable, date int64) {
	switch o.lacked = t; {
	case t.Unmatched == spec.UnmatchedDrop:
		t.Dropped++
		o.drop()
	case len(t.asked) == 0:
		o.fail(record.NotFound, fmt.Sprintf("table %s is looked up by %s, which is null, empty or no key here", t.Name, strings.Join(t.By, ", ")))
	case t.history():
		o.fail(record.NotFound, fmt.Sprintf("table %s has no version of the key %s from %s or before", t.Name, quoteKey(t.asked), formatTime(date)))
	default:
		o.fail(record.NotFound, fmt.Sprintf("table %s has no record with the key %s", t.Name, quoteKey(t.asked)))
	}
}

func (c *Join) countLookups(o *outcome) {
	for _, place := range o.asked {
		t := c.tables[place]
		if t.found.Removal() || t == o.lacked {
			t.Misses++
		} else {
			t.Hits++
		}
		if t.history() && (o.Kind == operator.Row || o.Kind == operator.FilteredRow) {
			date, _ := match{o}.Time(o.Members[0].Source)
			t.Used = max(t.Used, date)
		}
	}
}

func quoteKey(key []byte) string {
	return fmt.Sprintf("%q", spec.Shorten(strings.Join(record.SplitKey(key), ", ")))
}
