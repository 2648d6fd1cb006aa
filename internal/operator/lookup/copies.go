package lookup

import (
	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/operator/table"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Without a router, a producer must send each change of a copied table to every shard.
// To show whether it does, each shard keeps a checksum of its copy. The checksum decides nothing.

// copySum is the checksum of the latest record of each key.
type copySum struct {
	sum uint64
	// paused is the last span of [operator.CopyPause] or more without a change, if any has ended.
	paused []tablestats.Copy
}

// Copies implements [operator.Status.Copies].
func (ts *Tables) Copies() map[string][]tablestats.Copy {
	var all map[string][]tablestats.Copy
	for _, t := range ts.list {
		if ts.startSum(t); t.copy != nil {
			if all == nil {
				all = map[string][]tablestats.Copy{}
			}
			all[t.Name] = append([]tablestats.Copy{{Sum: t.copy.sum, From: clock.Time(t.state.Changed)}}, t.copy.paused...)
		}
	}
	return all
}

// startSum gives a table the checksum that it should have. That reads every entry, so a table that has
// spilled keeps its checksum through snapshots and new settings.
func (ts *Tables) startSum(t *Table) {
	if t.copy != nil || !ts.hasComparableCopies(t) {
		return
	}
	t.copy = new(copySum)
	for e := range t.entries.Latest() {
		t.copy.sum += sumOfEntry(&e)
	}
}

// hasComparableCopies is false where copies differ through no fault of a producer: a quiet
// shard lets entries expire later, and each shard gets a change in a message of its own.
func (ts *Tables) hasComparableCopies(t *Table) bool {
	if ts.join.Routed() || ts.join.Shards == 1 || spec.Divided(ts.join, t.Table) || t.Expire > 0 {
		return false
	}
	return len(t.Fields) == 0 || len(t.Compute) == 0 || len(ts.reader.MessageFields(t.input)) == 0
}

// apply makes a change to the entries and to their checksum. It must come before state.Changed moves on.
func (t *Table) apply(change *table.Entry) {
	if t.copy == nil {
		t.entries.Apply(change)
		return
	}
	if change.Changed-t.state.Changed >= int64(operator.CopyPause) {
		t.copy.paused = []tablestats.Copy{{Sum: t.copy.sum, From: clock.Time(t.state.Changed), To: clock.Time(change.Changed)}}
	}
	t.copy.sum -= t.sumOf(change.Key)
	t.entries.Apply(change)
	t.copy.sum += t.sumOf(change.Key)
}

// sumOf is zero for a key that the table lacks.
func (t *Table) sumOf(key []byte) uint64 {
	var e table.Entry
	t.entries.Newest(key, &e)
	return sumOfEntry(&e)
}

func sumOfEntry(e *table.Entry) uint64 {
	if e.Removal() {
		return 0
	}
	// The mixing keeps two keys whose records are swapped from adding up the same.
	sum := (uint64(records.Checksum(e.Key))<<32 | uint64(records.Checksum(contentsOf(e).Data))) * 0x9e3779b97f4a7c15
	return (sum ^ sum>>29) * 0x9e3779b97f4a7c15
}
