package match

import (
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/record"
)

// endAtGap ends the version of a history that was in force before a change, if versions
// between the two are lost. From when those were in force is lost with them, so a row that
// is dated in between gets a miss, and never a version that may be outdated.
func (c *Join) endAtGap(t *lookupTable, rec *record.Record, change *table.Entry) {
	if !t.history() || c.byV2() || rec.Header.Get(record.GapHeader) == nil {
		return
	}
	if was, found := t.entries.At(change.Key, change.Time-1); found && was.Time+1 < change.Time {
		t.entries.Load(&table.Entry{Key: change.Key, Changed: change.Changed, Time: was.Time + 1})
	}
}
