// Package budget shares one process's memory for state among its shards, of all its joins.
package budget

import (
	"sync"
	"sync/atomic"
)

// Budget is the memory that state may take. Shards take what they need, first come first served.
// Once it is all taken, the shards that have most give theirs up.
type Budget struct {
	limit   int64
	filters atomic.Int64

	mu     sync.Mutex
	shares map[*Share]struct{}
	hot    int64
}

// Overhead is the memory that a worker needs whatever its state: its program, connections and messages on their way.
const Overhead = 64e6

// ForState returns how much of a process's memory is for state. The rest is for
// [Overhead], for garbage that is not yet collected, and for files being written.
func ForState(memory int64) int64 { return max(memory/10*6-Overhead, memory/8) }

// New returns a budget of so many bytes.
func New(limit int64) *Budget { return &Budget{limit: limit, shares: map[*Share]struct{}{}} }

// Limit is the budget's size.
func (b *Budget) Limit() int64 { return b.limit }

// Used is how much of the budget is taken.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.hot + b.filters.Load()
}

// KeepFilter takes room for a part of a file's filter, and reports whether there was any.
// Filters get a third of the budget at most. Past that they are read from the disk each time.
func (b *Budget) KeepFilter(bytes int64) bool {
	if b.filters.Load()+bytes > b.limit/3 {
		return false
	}
	b.filters.Add(bytes)
	return true
}

// DropFilter gives back what KeepFilter took.
func (b *Budget) DropFilter(bytes int64) { b.filters.Add(-bytes) }

// Share is one shard's part of a [Budget].
type Share struct {
	budget *Budget
	hot    int64
	wanted chan struct{}
}

// Join returns a share that uses nothing yet. The caller must call Leave.
func (b *Budget) Join() *Share {
	s := &Share{budget: b, wanted: make(chan struct{}, 1)}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shares[s] = struct{}{}
	return s
}

// Leave gives the share back.
func (s *Share) Leave() {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.hot, s.hot = b.hot-s.hot, 0
	delete(b.shares, s)
}

// Step is by how much a shard's use may change before the shard must call Use again.
func (s *Share) Step() int64 { return min(s.budget.limit/1024, 256<<10) }

// Wanted receives when another shard needs this share's memory. A shard that is idle should then call Use.
func (s *Share) Wanted() <-chan struct{} { return s.wanted }

// Use says how much memory the shard's hot part takes, and reports whether the shard should spill.
func (s *Share) Use(hot int64) (spill bool) {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.hot, s.hot = b.hot+hot-s.hot, hot; b.hot+b.filters.Load() <= b.limit {
		return false
	}
	largest := s
	for other := range b.shares {
		if other.hot > largest.hot {
			largest = other
		}
	}
	if hot >= largest.hot/2 {
		return true
	}
	select {
	case largest.wanted <- struct{}{}:
	default:
	}
	return false
}
