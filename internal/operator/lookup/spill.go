package lookup

import "github.com/jetjoin/jetjoin/internal/operator/cold"

// HotSize implements [cold.Hot] for the tables' entries. The rows that wait are a Hot of their own.
func (ts *Tables) HotSize() (size int64) {
	for _, t := range ts.list {
		size += t.entries.HotSize()
	}
	return size
}

// Spill implements [cold.Hot]. A small table stays in memory beside a large one. What the last lookups
// found stays valid.
func (ts *Tables) Spill() {
	parts := make([]cold.Hot, len(ts.list))
	for i, t := range ts.list {
		ts.startSum(t) // while that takes no reading of the cold part
		parts[i] = t.entries
	}
	cold.SpillLargest(parts...)
}
