package lookup

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Verdict is what a lookup means for its row.
type Verdict uint8

// The verdicts. [Table.WhyFailed] explains the last two.
const (
	Proceed  Verdict = iota // the table has the key, or is optional
	MustWait                // the table may yet get what the row needs: see [WaitingRows.Block]
	Drop                    // the table lacks the key, and has unmatched: drop
	NotFound                // the table lacks the key
	TooOld                  // the row is late, and the history has let go of the version from its date
)

// Ask looks a row up in a table. The row's date is the time of its record from the source
// datedBy. The table keeps what it was asked and what it found until it is asked again.
func (ts *Tables) Ask(t *Table, row record.Match, datedBy int, matched clock.Moment) Verdict {
	if t.options.Parents {
		return ts.askMany(t, row, datedBy, matched)
	}
	ts.expire(t)
	var keyed bool
	if t.asked, keyed = ts.reader.AppendLookup(t.asked[:0], t.input, row); !keyed {
		t.asked = t.asked[:0]
	}
	if t.history() {
		t.date, _ = row.Time(datedBy)
	}
	switch verdict := ts.look(t, matched); {
	case verdict != NotFound:
		return verdict
	case t.Optional:
		return Proceed
	case t.Unmatched == spec.UnmatchedDrop:
		t.state.Dropped++
		return Drop
	}
	return NotFound
}

// look finds the key that is asked for, which is empty if it is null. Any miss that is final is NotFound.
func (ts *Tables) look(t *Table, matched clock.Moment) Verdict {
	switch {
	case len(t.asked) == 0:
		t.found = table.Entry{}
	case !t.history():
		t.find(0)
	default:
		// Versions before the horizon may or may not have been pruned yet, so the verdict must not depend on
		// them.
		horizon := ts.horizon(t, matched.Now)
		t.asOf = max(t.date, horizon)
		if t.find(t.asOf); t.date < horizon && (t.found.Removal() || t.found.Time > t.date) {
			return TooOld
		}
	}
	return ts.judge(t, matched)
}

// judge says whether a row must wait, given what has just been found.
func (ts *Tables) judge(t *Table, matched clock.Moment) Verdict {
	mayWait := len(t.asked) > 0 && !ts.clock.TablesComeFirst() && t.Wait > 0 && ts.clock.Log <= matched.Log+int64(t.Wait)
	switch hit := !t.found.Removal(); {
	case mayWait && !hit:
		t.obstacle = obstacle{table: t, missingKey: string(t.asked), date: t.date}
		return MustWait
	case mayWait && t.limitHolds(t.date):
		t.obstacle = obstacle{table: t, limited: true, date: t.date}
		return MustWait
	case mayWait && t.history() && !ts.hasPassed(t, t.date):
		return ts.awaitLaterChange(t)
	case hit:
		return Proceed
	}
	return NotFound
}

// awaitLaterChange has a row wait, unless the key just found in a history has a change dated after the row.
// That says nothing of a whole array, to which any key may yet move.
func (ts *Tables) awaitLaterChange(t *Table) Verdict {
	var newest table.Entry
	switch t.entries.Newest(t.found.Key, &newest); {
	case ts.byV2() || t.options.Parents:
		t.obstacle = obstacle{table: t, date: t.date}
	case newest.Time > t.date:
		return Proceed
	default:
		t.obstacle = obstacle{table: t, foundKey: string(t.found.Key), date: t.date}
	}
	return MustWait
}

// WhyFailed returns the reason and detail of the dead letter for the last lookup's verdict.
func (t *Table) WhyFailed(verdict Verdict) (record.Reason, string) {
	key := strconv.Quote(spec.Shorten(strings.Join(t.AskedKey(), ", ")))
	switch {
	case t.gathered.verdict == TooOld && t.gathered.decider != t:
		return record.Late, t.gathered.whyTooOld
	case verdict == TooOld:
		return record.Late, fmt.Sprintf("the row is dated %s and came late, when table %s no longer had the version of %s from that time",
			clock.Format(t.date), t.Name, key)
	case len(t.asked) == 0:
		return record.NotFound, fmt.Sprintf("table %s is looked up by %s, which is null, empty or no key here", t.Name, strings.Join(t.By, ", "))
	case t.history():
		return record.NotFound, fmt.Sprintf("table %s has no version of the key %s from %s or before", t.Name, key, clock.Format(t.date))
	}
	return record.NotFound, fmt.Sprintf("table %s has no record with the key %s", t.Name, key)
}

// Count adds the last lookup to the table's totals. Call it once the lookup's row no longer waits. failed says
// that this lookup kept the row from being made, and made says that the row passed all its lookups.
func (t *Table) Count(failed, made bool) {
	if t.found.Removal() || failed {
		t.state.Misses++
	} else {
		t.state.Hits++
	}
	t.noteUsed(made)
	t.gathered.count(made)
}

func (t *Table) noteUsed(made bool) {
	if made && t.history() {
		t.state.Used = max(t.state.Used, t.date)
	}
}

// Describe returns the last lookup. failed says that it ended its row.
func (t *Table) Describe(failed bool) operator.Lookup {
	l := operator.Lookup{Table: t.Name, Key: t.AskedKey(), Found: !t.found.Removal() && !failed}
	if l.Found {
		l.Changed = clock.Time(t.found.Changed)
	}
	return l
}

// AskedKey returns the parts of the last lookup's key. A null key has none.
func (t *Table) AskedKey() []string { return record.SplitKey(t.asked) }

// Found returns what the last lookup found. It is empty after a miss.
func (t *Table) Found() records.Blob { return t.found.Value }

// AppendFound appends a field of what the last lookup found, if that has the field.
func (t *Table) AppendFound(dst []byte, p *record.Pick) (_ []byte, has bool) {
	switch found := t.Found(); {
	case len(found) == 0:
		return dst, false
	case p.InBody():
		value := found.Selected(p.Span)
		return append(dst, value...), len(value) > 0
	case p.Whole():
		return append(dst, found.Contents().Data...), true
	}
	return p.AppendOfMessage(dst, new(t.FoundRecord()))
}

// FoundRecord returns what the last lookup found, as a record.
func (t *Table) FoundRecord() record.Record { return t.recordOf(&t.found, contentsOf(&t.found)) }

// FoundTime returns the time of what the last lookup found: in a history its date, and else when it was stored.
func (t *Table) FoundTime() (_ int64, known bool) {
	if t.history() {
		return t.found.Time, !t.found.Removal()
	}
	return t.found.Changed, !t.found.Removal() && t.found.Changed != 0
}
