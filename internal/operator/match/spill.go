package match

import "github.com/jetjoin/jetjoin/internal/operator/cold"

// hotParts returns the parts of the state that can spill.
func (j *Join) hotParts() []cold.Hot { return []cold.Hot{j.seen, j.tables, &j.tables.Waiting} }

// HotSize implements [cold.Hot].
func (j *Join) HotSize() int64 {
	return j.waiting.Store.Cost() + j.seen.HotSize() + j.tables.HotSize() + j.tables.Waiting.HotSize()
}

// Spill implements [cold.Hot].
func (j *Join) Spill() { cold.SpillLargest(j.hotParts()...) }
