package match

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Tables describes the core's tables, in the join's order.
func (c *Join) Tables() (all []operator.TableStats) {
	for _, t := range c.tables {
		size := t.entries.Size()
		stats := operator.TableStats{Keys: size.Keys, Bytes: size.Bytes, Full: t.full(), Waiting: t.waiting, Changed: timeOf(t.Changed), TableCounts: t.TableCounts}
		if t.history() {
			stats.Versions = size.Entries
		}
		all = append(all, stats)
	}
	return all
}

func (t *lookupTable) full() bool { return t.MaxHeld > 0 && t.entries.Size().Bytes > t.MaxHeld }

// FullTable returns a table that has passed its max_held, or nil. That decides nothing:
// it is for the caller to give the core no more.
func (c *Join) FullTable() *spec.Table {
	for _, t := range c.tables {
		if t.full() {
			return t.Table
		}
	}
	return nil
}

// Version is what a table holds for a key. Its record has no data if the key was removed.
type Version struct {
	record.Record
	// Since is from when a history's version is in force.
	Since time.Time
}

// Versions returns what the named table holds for a key, earliest first. They are valid
// until the core changes.
func (c *Join) Versions(name string, key []string) (versions []Version) {
	t := c.tableAt(spec.InputIndex(c.join, name))
	held := t.entries.Versions(record.JoinKey(key))
	if len(held) == 0 && t.decodes {
		held = t.entries.Versions(record.AppendEncodedKey(nil, record.JoinKey(key)))
	}
	for _, e := range held {
		versions = append(versions, Version{c.recordOfEntry(t, &e, contentsOfEntry(&e)), timeOf(e.Time)})
	}
	return versions
}

// Lookups returns those that decided the outcome, in order.
func (o *outcome) Lookups() (lookups []operator.Lookup) {
	for _, place := range o.asked {
		t := o.core.tables[place]
		l := operator.Lookup{Table: t.Name, Key: record.SplitKey(t.asked), Found: !t.found.Removal() && t != o.lacked}
		if l.Found {
			l.Changed = timeOf(t.found.Changed)
		}
		lookups = append(lookups, l)
	}
	return lookups
}
