package match

import "github.com/jetjoin/jetjoin/internal/operator/cold"

// hotParts returns the parts of the state that can spill.
func (j *Join) hotParts() []cold.Hot { return nil }

// HotSize implements [cold.Hot].
func (j *Join) HotSize() int64 { return j.Size() }

// Spill implements [cold.Hot].
func (j *Join) Spill() { cold.SpillLargest(j.hotParts()...) }
