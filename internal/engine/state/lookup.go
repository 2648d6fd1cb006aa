package state

import (
	"fmt"
	"strings"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/engine/table"
)

// moment is when a match was made: in the log's time, and on the clock.
type moment struct{ log, now int64 }

func (c *Core) moment() moment { return moment{c.clock.Log, c.swept} }

// obstacle is what a row waits for. Its table is nil for nothing.
type obstacle struct {
	table *lookupTable
	// key is the one that the table lacks. If it is empty, the table has no change dated after date.
	key  string
	date int64 // the row's, in a history
}

// lookUp looks a match up in each table in turn. Unless it returns an obstacle, the
// outcome is decided: it is still a Row if it has all that it needs.
func (c *Core) lookUp(o *Outcome, made moment) obstacle {
	for i, t := range c.tables {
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
			t.entries.Newest(t.asked, &t.found)
		default:
			// Whether earlier versions are still held must decide nothing.
			horizon := c.horizon(made.now)
			t.found, _ = t.entries.At(t.asked, max(date, horizon))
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
		case mayWait && t.history() && t.Newest <= date:
			return obstacle{table: t, date: date}
		case !hit && !t.Optional:
			o.miss(t, date)
		}
		if o.Kind != Row || i == len(c.tables)-1 {
			c.countLookups(o, c.tables[:i+1])
			break
		}
	}
	return obstacle{}
}

func (o *Outcome) miss(t *lookupTable, date int64) {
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

func (c *Core) countLookups(o *Outcome, asked []*lookupTable) {
	for _, t := range asked {
		if t.found.Removal() || t == o.lacked {
			t.Misses++
		} else {
			t.Hits++
		}
		if t.history() && o.Kind == Row {
			date, _ := match{o}.Time(o.Members[0].Source)
			t.Used = max(t.Used, date)
		}
	}
}

func quoteKey(key []byte) string {
	return fmt.Sprintf("%q", spec.Shorten(strings.Join(record.SplitKey(key), ", ")))
}
