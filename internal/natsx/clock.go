package natsx

import (
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Clock lets a test move the server's time ahead. A [Client] that has a clock adds to each
// time that the server reports the jumps that came before that time, so a stream reads the
// same whenever it is read. The server must be on this machine.
type Clock struct {
	mu     sync.Mutex
	jumps  []jump
	jumped chan struct{}
}

// ClockedJetStream is a connection together with a clock, for a function whose
// signature has room for a connection only.
type ClockedJetStream struct {
	jetstream.JetStream
	Clock *Clock
}

// jump says how far ahead the clock is after a true time.
type jump struct {
	at    time.Time
	ahead time.Duration
}

// NewClock returns a clock that has not jumped yet.
func NewClock() *Clock { return &Clock{jumps: []jump{{}}, jumped: make(chan struct{})} }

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

// At returns what the clock shows at the true time t. A nil clock returns t.
func (c *Clock) At(t time.Time) time.Time {
	if c == nil {
		return t
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	later, _ := slices.BinarySearchFunc(c.jumps, t, func(j jump, t time.Time) int { return j.at.Compare(t) })
	return t.Add(c.jumps[max(later-1, 0)].ahead)
}

// NextJump returns a channel that is closed when the time next jumps. It is nil for a nil clock.
func (c *Clock) NextJump() <-chan struct{} {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.jumped
}
