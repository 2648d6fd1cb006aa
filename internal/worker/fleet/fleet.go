// Package fleet hands out a join's jobs among its workers, by lease, and has them
// agree on the version that they work by. It does not know what a job is for.
//
// Leases only choose who works. Two workers on one job must be harmless, so leases
// can be short and nobody need stop working merely because the bucket is out of reach.
package fleet

import (
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/store"
)

const (
	// LeaseTime is how long a silent member keeps its leases.
	LeaseTime = 2500 * time.Millisecond
	beatTime  = 500 * time.Millisecond
	// stepTime bounds each step of a round, so that a lost request misses few beats.
	stepTime = 700 * time.Millisecond
	// A member's key is deleted after it has been silent for this long.
	forgetTime = time.Minute
)

// Config is what a member needs.
type Config struct {
	Store *store.Store
	ID    string
	// Spread are the jobs that are shared out evenly, in the same order for every
	// member. Slots, unless empty, are the places of those that this one may take.
	Spread []Job
	Slots  []int
	// Single are the jobs that stay with whoever takes them first.
	Single []Job
	// Reads is the newest version that this member knows, and Needs the one that it
	// asks the fleet for.
	Reads, Needs format.Version
	Logger       *slog.Logger
}

// Fleet is one worker's membership.
type Fleet struct {
	config  Config
	store   *store.Store
	table   leaseTable
	session string
	leaving bool
	runners []*runner // of the spread jobs, and then of the single ones
	ended   chan ending

	lastBeat time.Time // this member's, by the server's clock
	// After an interruption that may have silenced everyone, members are judged
	// as of its start until they have had the time to speak again.
	interrupted, resumed time.Time

	lastRound atomic.Pointer[time.Time]
	agreed    atomic.Int64
}

// New returns a member that has not joined yet.
func New(config Config) *Fleet {
	f := &Fleet{config: config, store: config.Store, table: leaseTable{config.Store}, session: rand.Text()[:12]}
	for _, job := range slices.Concat(config.Spread, config.Single) {
		f.runners = append(f.runners, &runner{Job: job})
	}
	f.ended = make(chan ending, len(f.runners))
	return f
}

// InTouch reports whether this member has lately been heard by the fleet.
func (f *Fleet) InTouch() bool {
	last := f.lastRound.Load()
	return last != nil && time.Since(*last) < 2*LeaseTime
}

// Rules returns the version that the fleet has agreed on. It is known before any
// work starts, and is never higher than one that this member reads.
func (f *Fleet) Rules() format.Version { return min(format.Version(f.agreed.Load()), f.config.Reads) }

// Run takes part until ctx ends, and then hands over what it holds.
func (f *Fleet) Run(ctx context.Context) error {
	nudges, unsubscribe, err := f.store.Nudges()
	if err != nil {
		return err
	}
	defer unsubscribe()

	leave, lasting := ctx.Done(), context.WithoutCancel(ctx)
	beats := time.NewTicker(beatTime)
	defer beats.Stop()
	for failures := 0; !f.leaving || f.working(); {
		if err := f.round(lasting); err == nil {
			failures = 0
		} else if closed := f.store.Closed(); closed != nil {
			f.abandon()
			return closed
		} else {
			failures++
			f.outOfTouch(ctx, failures, err)
		}
		select {
		case <-beats.C:
		case <-nudges:
		case e := <-f.ended:
			e.runner.reap(e.err)
		case <-leave:
			f.leaving, leave = true, nil
			f.each((*runner).askToStop)
		}
	}
	f.depart(lasting)
	return nil
}

func (f *Fleet) outOfTouch(ctx context.Context, failures int, err error) {
	switch connected := f.store.Connected(); {
	case f.leaving && (!connected || failures > 5):
		f.each((*runner).cutOff) // nothing can be handed over
	case failures%4 == 0 && connected:
		if repair := f.store.Repair(ctx); repair != nil { // in case the bucket was deleted
			err = repair
		}
		f.config.Logger.Warn("cannot renew leases; carrying on with the shards held", "error", err)
	}
}

// depart gives up all leases at once, by ceasing to be a member.
func (f *Fleet) depart(ctx context.Context) {
	f.lastRound.Store(nil)
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	if f.store.Connected() && f.table.forget(ctx, f.session) == nil {
		f.store.Nudge()
		_ = f.store.Flush(ctx) // else the others notice at their next round
	}
}

// abandon ends all work when the connection is closed for good.
func (f *Fleet) abandon() {
	for f.each((*runner).cutOff); f.working(); {
		e := <-f.ended
		e.runner.reap(e.err)
	}
}

func (f *Fleet) working() bool { return slices.ContainsFunc(f.runners, (*runner).running) }

func (f *Fleet) each(do func(*runner)) {
	for _, r := range f.runners {
		do(r)
	}
}
