package shard

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

// consumerStub is the part of a Storage that a logReader uses.
type consumerStub struct {
	Storage
	deliveries chan natsx.Delivery
	unacked    int
	err        error

	from         uint64
	stops, asked int
}

func (c *consumerStub) Follow(_ context.Context, from uint64) (<-chan natsx.Delivery, func(), error) {
	if c.err != nil {
		return nil, nil, c.err
	}
	c.from = from
	return c.deliveries, func() { c.stops++ }, nil
}

func (c *consumerStub) Unacked(context.Context) (int, error) {
	c.asked++
	return c.unacked, c.err
}

func followingReader(t *testing.T) (*logReader, *consumerStub) {
	t.Helper()
	c := &consumerStub{deliveries: make(chan natsx.Delivery, 1)}
	r := &logReader{storage: c}
	if err := r.follow(t.Context(), 7); err != nil || c.from != 7 {
		t.Fatalf("follows from %d, want 7: %v", c.from, err)
	}
	return r, c
}

func TestReach(t *testing.T) {
	for _, c := range []struct {
		name       string
		log        natsx.Bounds
		next, want uint64
	}{
		{"empty", natsx.Bounds{First: 8, Last: 7}, 8, 8},
		{"short", natsx.Bounds{First: 5, Last: 100, Bytes: 1000}, 50, 5},
		{"long", natsx.Bounds{First: 1, Last: 50_000, Bytes: 1 << 20}, 30_000, 10_000},
		{"long and large, of small messages", natsx.Bounds{First: 1, Last: 1_000_000, Bytes: 64 << 20}, 30_000, 10_000},
		{"of 1 MiB messages", natsx.Bounds{First: 101, Last: 164, Bytes: 64 << 20}, 150, 134},
	} {
		if got := reach(c.log, c.next); got != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got, c.want)
		}
	}
}

func TestReaderNoticesAStall(t *testing.T) {
	const soon, later = 500 * time.Millisecond, 2 * time.Second
	r, c := followingReader(t)
	nothing := func() {}
	for _, step := range []struct {
		name                   string
		before                 func()
		unread, stalled, quiet bool
		next                   time.Duration
	}{
		{"all is read", nothing, false, false, true, later},
		{"an entry is overdue", nothing, true, false, true, soon},
		{"a delivery has come", r.delivered, true, false, false, later},
		{"overdue again", nothing, true, false, true, soon},
		{"a delivery is queued", func() { c.deliveries <- natsx.Delivery{} }, true, false, false, later},
		{"overdue once", func() { <-r.deliveries }, true, false, true, soon},
		{"overdue twice", nothing, true, true, true, soon},
		{"a reset starts afresh", func() { _ = r.follow(t.Context(), 7) }, true, false, true, soon},
		{"no hold", r.unfollow, false, true, true, soon},
		{"a reset has failed", func() { c.err = context.DeadlineExceeded; _ = r.follow(t.Context(), 7) }, false, true, true, soon},
	} {
		step.before()
		if stalled, quiet := r.stalled(step.unread); stalled != step.stalled || quiet != step.quiet || r.untilCheck(8) != step.next {
			t.Fatalf("%s: stalled %t, quiet %t, next check in %s", step.name, stalled, quiet, r.untilCheck(8))
		}
	}
}

func TestReaderStopsPullingOnce(t *testing.T) {
	r, c := followingReader(t)
	r.unfollow()
	r.unfollow()
	c.err = natsx.ErrNoStream
	if err := r.follow(t.Context(), 8); !errors.Is(err, natsx.ErrNoStream) {
		t.Errorf("following a lost log: got %v", err)
	}
	if r.unfollow(); c.stops != 1 {
		t.Errorf("stopped %d times", c.stops)
	}
}

func TestReaderAuditsAcksOnceAQuietSpell(t *testing.T) {
	const owed = 3
	for _, want := range []struct {
		name    string
		unacked int
		err     error
		lost    bool
		asked   int // in two checks
	}{
		{"fewer than owed", 2, nil, false, 1},
		{"as owed", 3, nil, false, 1},
		{"more than owed", 4, nil, true, 1},
		{"the consumer is gone", 0, natsx.ErrNotFound, true, 1},
		{"no answer", 4, context.DeadlineExceeded, false, 2},
	} {
		r, c := followingReader(t)
		c.unacked, c.err = want.unacked, want.err
		if lost, again := r.acksLost(t.Context(), owed), r.acksLost(t.Context(), owed); lost != want.lost || again || c.asked != want.asked {
			t.Errorf("%s: lost %t and then %t, having asked %d times", want.name, lost, again, c.asked)
		}
		if r.delivered(); r.acksLost(t.Context(), owed) != want.lost || c.asked != want.asked+1 {
			t.Errorf("%s: a delivery does not start a new spell", want.name)
		}
	}
}

func TestReaderDoesNotAuditWhileOverdue(t *testing.T) {
	r, c := followingReader(t)
	c.unacked = 1
	if r.stalled(true); r.acksLost(t.Context(), 0) {
		t.Error("a delivery on its way counts as a lost ack")
	}
}
