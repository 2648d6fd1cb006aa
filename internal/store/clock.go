package store

import (
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
)

// Clock is a connection on which the server's time can jump ahead, for pkg/jointest.
// A store that is opened on it adds to each stamp the jumps that came before that, so
// a log reads the same in a replay. The server must be on this machine.
type Clock struct {
	jetstream.JetStream

	mu     sync.Mutex
	jumps  []jump
	jumped chan struct{}
}

// jump says how far ahead the clock is after a true time.
type jump struct {
	at    time.Time
	ahead time.Duration
}

// NewClock returns a clock that has not jumped yet.
func NewClock(js jetstream.JetStream) *Clock {
	return &Clock{JetStream: js, jumps: []jump{{}}, jumped: make(chan struct{})}
}

// Jump moves the clock ahead.
func (c *Clock) Jump(by time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	at := time.Now().Round(0)
	c.jumps = append(c.jumps, jump{at, c.jumps[len(c.jumps)-1].ahead + by})
	for !time.Now().After(at) { // so that no later stamp equals it
		time.Sleep(time.Microsecond)
	}
	close(c.jumped)
	c.jumped = make(chan struct{})
}

// At returns what the clock shows at a true time. A nil clock shows that.
func (c *Clock) At(t time.Time) time.Time {
	if c == nil {
		return t
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	later, _ := slices.BinarySearchFunc(c.jumps, t, func(j jump, t time.Time) int { return j.at.Compare(t) })
	return t.Add(c.jumps[max(later-1, 0)].ahead)
}

// NextJump returns a channel that is closed when the time jumps. It is nil unless the
// store was opened on a [Clock].
func (s *Store) NextJump() <-chan struct{} {
	c, jumps := s.JS.(*Clock)
	if !jumps {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.jumped
}

// clockOf returns the clock of a stream, or nil. A join's bucket keeps the true time,
// or its leases would end at each jump.
func (s *Store) clockOf(stream string) *Clock {
	if _, isBucket := names.JoinOf(stream); isBucket {
		return nil
	}
	c, _ := s.JS.(*Clock)
	return c
}
