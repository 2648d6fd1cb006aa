package service

import (
	"sync"
	"time"
)

const (
	// Making answers takes at most one part in effortShare of the time, of all of a worker's shards together.
	// After a quiet spell it may take savedEffort at once.
	effortShare = 10
	savedEffort = 100 * time.Millisecond
	// byteEffort is the least that a byte of an answer counts for, since answers share the join's connection.
	byteEffort = 10 * time.Nanosecond
)

// effort limits the time that shards' owners spend on answers. What an answer costs is known only afterwards,
// so effort runs into debt, and allows nothing until that is paid. Its zero value is ready for use.
type effort struct {
	mu sync.Mutex
	// paidBy is the time by which all the effort so far will have been earned.
	paidBy time.Time
}

func (e *effort) allows(now time.Time) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.paidBy.Before(now.Add(effortShare * savedEffort))
}

// spend counts an answer that was begun at a time.
func (e *effort) spend(began time.Time, took time.Duration, bytes int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.paidBy.Before(began) {
		e.paidBy = began
	}
	e.paidBy = e.paidBy.Add(effortShare * max(took, time.Duration(bytes)*byteEffort))
}
