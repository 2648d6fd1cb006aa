// Package fleet shares a join's shards, and its router, among workers.
//
// Leases only choose who works. Two workers on one shard are harmless, because
// the mark fences one of them, so leases can be short and nobody need stop
// working merely because the bucket is out of reach.
package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/store"
)

const (
	// LeaseTime is how long a silent member keeps its leases.
	LeaseTime = 2500 * time.Millisecond
	beatTime  = 500 * time.Millisecond
	// roundTime bounds each step of a round, so that a lost request misses few beats.
	roundTime = 700 * time.Millisecond
	// A member's key is deleted after it has been silent for this long.
	forgetTime = time.Minute
	// handoverTime is how long a job may take to stop before it is cut off.
	handoverTime = 20 * time.Second
)

// Work does a job until stop is closed, after which it may tidy up, or until
// ctx ends. If it returns sooner it is started again.
type Work func(ctx context.Context, stop <-chan struct{}) error

// Config is what a member needs.
type Config struct {
	Store  *store.Store
	ID     string
	Shards []int // that it may own; empty for any
	Shard  func(shard int) Work
	Router Work
	Logger *slog.Logger
	// OnChange, if set, is told when a shard is taken or given up.
	OnChange func(shard int, owned bool)
	// OnRouter, if set, is told the same of the router.
	OnRouter func(owned bool)
}

// Fleet is one worker's membership.
type Fleet struct {
	config Config
	board  board
	self   Member
	jobs   []job
	ended  chan ending

	lastBeat time.Time // this member's, by the server's clock
	// After an interruption that may have silenced everyone, members are judged
	// as of its start until they have had the time to speak again.
	interrupted, resumed time.Time

	lastRound atomic.Pointer[time.Time]
}

// New returns a member that has not joined yet.
func New(config Config) *Fleet {
	n := jobs(config.Store.Spec)
	return &Fleet{
		config: config, board: board{config.Store},
		self: Member{Session: rand.Text()[:12], ID: config.ID, Shards: config.Shards},
		jobs: make([]job, n), ended: make(chan ending, n),
	}
}

// InTouch reports whether this member has lately been heard by the fleet.
func (f *Fleet) InTouch() bool {
	last := f.lastRound.Load()
	return last != nil && time.Since(*last) < 2*LeaseTime
}

// Run takes part until ctx ends, and then hands over what it holds.
func (f *Fleet) Run(ctx context.Context) error {
	nudges := make(chan *nats.Msg, 1)
	// A nudge only saves the wait for the next round, so extra ones are dropped.
	sub, err := f.board.JS.Conn().Subscribe(f.nudgeSubject(), func(msg *nats.Msg) {
		select {
		case nudges <- msg:
		default:
		}
	})
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // it fails only if the connection is closed

	leave, lasting := ctx.Done(), context.WithoutCancel(ctx)
	beats := time.NewTicker(beatTime)
	defer beats.Stop()
	for failures := 0; !f.self.Leaving || f.working(); {
		if err := f.round(lasting); err == nil {
			failures = 0
		} else if failures++; f.board.JS.Conn().IsClosed() {
			return errors.Join(f.abandon(), f.board.JS.Conn().LastError())
		} else {
			f.outOfTouch(ctx, failures, err)
		}
		select {
		case <-beats.C:
		case <-nudges:
		case e := <-f.ended:
			f.reap(e)
		case <-leave:
			f.self.Leaving, leave = true, nil
			f.stopAll()
		}
	}
	f.depart(lasting)
	return nil
}

func (f *Fleet) outOfTouch(ctx context.Context, failures int, err error) {
	connected := f.board.JS.Conn().IsConnected()
	switch {
	case f.self.Leaving && (!connected || failures > 5):
		f.cancelAll() // nothing can be handed over
	case failures%4 == 0 && connected:
		if repair := f.board.Repair(ctx); repair != nil { // in case the bucket was deleted
			err = repair
		}
		f.config.Logger.Warn("cannot renew leases; carrying on with the shards held", "error", err)
	}
}

func (f *Fleet) round(ctx context.Context) error {
	if !f.board.JS.Conn().IsConnected() {
		return nats.ErrDisconnected
	}
	v, err := f.beatAndRead(ctx)
	if err != nil {
		return err
	}
	if f.lastRound.Swap(new(time.Now())) == nil {
		f.nudge()
	}
	now := f.now(v)
	alive := v.alive(now)

	shards := f.board.Spec.Shards
	holders := make([]string, len(v.leases))
	for job, l := range v.leases {
		if _, lives := find(alive, l.holder); lives {
			holders[job] = l.holder
		}
	}
	owners := plan(alive, holders[:shards])
	if len(holders) > shards { // the router stays with whoever has it
		owners = append(owners, holders[shards])
		if holders[shards] == "" {
			owners[shards] = f.self.Session
		}
	}

	ctx, cancel := context.WithTimeout(ctx, roundTime)
	defer cancel()
	for job, l := range v.leases {
		f.steer(ctx, job, l, holders[job], owners[job] == f.self.Session && !f.self.Leaving)
	}
	for _, m := range v.members {
		if now.Sub(m.beat) > forgetTime {
			return f.board.forget(ctx, m.Session)
		}
	}
	return nil
}

// beatAndRead returns a view that includes this member's beat, and so all that
// was written before it.
func (f *Fleet) beatAndRead(ctx context.Context) (view, error) {
	ctx, cancel := context.WithTimeout(ctx, roundTime)
	defer cancel()
	revision, err := f.board.beat(ctx, f.self)
	for err == nil {
		var v view
		if v, err = f.board.read(ctx); err != nil {
			return v, fmt.Errorf("reading the leases: %w", f.board.Explain(err))
		}
		if self, _ := find(v.members, f.self.Session); self.revision >= revision {
			return v, nil
		}
		time.Sleep(5 * time.Millisecond) // for the replica to catch up
	}
	return view{}, err
}

// now returns the server time that members are judged at.
func (f *Fleet) now(v view) time.Time {
	self, _ := find(v.members, f.self.Session)
	if !f.lastBeat.IsZero() && self.beat.Sub(f.lastBeat) > LeaseTime-2*beatTime {
		f.interrupted, f.resumed = f.lastBeat, self.beat
	}
	if f.lastBeat = self.beat; self.beat.Sub(f.resumed) < LeaseTime {
		return f.interrupted
	}
	return self.beat
}

// depart gives up all leases at once, by ceasing to be a member.
func (f *Fleet) depart(ctx context.Context) {
	f.lastRound.Store(nil)
	ctx, cancel := context.WithTimeout(ctx, roundTime)
	defer cancel()
	if nc := f.board.JS.Conn(); nc.IsConnected() && f.board.forget(ctx, f.self.Session) == nil {
		f.nudge()
		_ = nc.FlushWithContext(ctx) // else the others notice at their next round
	}
}

func (f *Fleet) nudgeSubject() string { return "join." + f.board.Spec.Name + ".fleet" }

func (f *Fleet) nudge() { _ = f.board.JS.Conn().Publish(f.nudgeSubject(), nil) }
