package shard

import "sync"

// Setback remembers, from one call of [Own] to the next, that the worker's disk has failed the shard. The shard
// starts again from its snapshot, which cures a file that was lost or spoilt. If the disk fails again before
// the shard has come further, the shard is stuck. The zero value is ready for use, and a nil one notes nothing.
type Setback struct {
	mu       sync.Mutex
	cause    error
	seq      uint64 // the furthest entry that the shard had played before a failure
	repeated bool
}

// Stuck returns why the shard makes no progress, or "".
func (s *Setback) Stuck() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.repeated {
		return ""
	}
	return s.cause.Error()
}

func (s *Setback) note(cause error, played uint64) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repeated, s.cause, s.seq = s.cause != nil, cause, max(s.seq, played)
}

// reach forgets the failure if the shard is past it, or has played the last entry of its log.
func (s *Setback) reach(played, last uint64) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if played > s.seq || played == last {
		s.cause, s.seq, s.repeated = nil, 0, false
	}
}
