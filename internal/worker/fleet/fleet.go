// Package fleet hands out a join's jobs among its workers, by lease. It does not know what a job is
// for.
//
// Leases only choose who works: it must be harmless for two workers to do one job at once. So
// leases can be short, and no worker has to stop merely because it cannot reach the bucket.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/roster"
)

const (
	// A round starts every beatTime, or every loneBeatTime while the member is alone and all its jobs are running.
	// Nobody can take such a member's leases, and a newcomer's nudge starts a round at once.
	beatTime, loneBeatTime = 500 * time.Millisecond, time.Second
	// stepTime bounds each step of a round. It is the longest round trip that a member can work with.
	stepTime = 1500 * time.Millisecond
	// A member's key is deleted after it has been silent for this long.
	forgetTime = time.Minute
)

// Config is what a member needs.
type Config struct {
	Store *store.Store
	ID    string
	// Spread are the jobs that are shared out evenly. Every member must list them in the same
	// order. Slots, unless empty, are the indexes in Spread of the jobs that this member may take.
	Spread []Job
	Slots  []int
	// Single are the jobs that stay with whoever takes them first.
	Single []Job
	Lanes  Lanes
	// Blocked, if set, returns what is holding up all the member's jobs. The member announces this
	// to the fleet.
	Blocked func() string
	// Growing, if set, returns the jobs whose backlog keeps growing. The member announces them to
	// the fleet.
	Growing func() []string
	// Usage, if set, returns what the member's process takes of memory and disk. The member announces that too.
	Usage func() bucket.Usage
	// File is the fingerprint of the member's settings.
	File   string
	Logger *slog.Logger
}

// Fleet is one worker's membership.
type Fleet struct {
	config     Config
	store      *store.Store
	table      *roster.Table
	heartbeat  *heartbeat
	session    string
	leaving    bool
	alone      bool      // the last round found no other member, alive or silent
	unread     int       // rounds in a row that have failed
	runners    []*runner // of the spread jobs, the single ones, and then the lanes
	ended      chan ending
	departures roster.DepartureLog
	agreed     chan struct{}

	lastBeat time.Time // this member's last heartbeat, by the server's clock
	started  time.Time // its first heartbeat
	vacant   time.Time // the first beat since it last saw every job with a holder
	// interrupted and resumed are the start and the end of the last gap in this member's
	// heartbeats. The cause may have silenced every member, so the others are judged as of
	// interrupted until they have had time to send a heartbeat again.
	interrupted, resumed time.Time

	lastRound atomic.Pointer[time.Time]
}

// New returns a member that has not joined yet.
func New(config Config) *Fleet {
	f := &Fleet{config: config, store: config.Store, table: roster.NewTable(config.Store), session: rand.Text()[:12]}
	for _, job := range slices.Concat(config.Spread, config.Single, config.Lanes.Jobs) {
		f.runners = append(f.runners, &runner{Job: job})
	}
	f.heartbeat = newHeartbeat(f.store, f.session)
	f.ended, f.agreed = make(chan ending, len(f.runners)), make(chan struct{}, 1)
	return f
}

// InTouch reports whether this member has lately been heard by the fleet.
func (f *Fleet) InTouch() bool {
	last := f.lastRound.Load()
	return last != nil && time.Since(*last) < 2*roster.LeaseTime
}

// Agreed returns a channel that receives after each round in which every job had a holder, and
// every member had the same join file and version as this member.
func (f *Fleet) Agreed() <-chan struct{} { return f.agreed }

// Holds reports whether this member has the lease of a job.
func (f *Fleet) Holds(job string) bool {
	return slices.ContainsFunc(f.runners, func(r *runner) bool { return r.held.Load() && r.Name == job })
}

// Run takes part until ctx ends, and then hands over what it holds.
func (f *Fleet) Run(ctx context.Context) error {
	nudges, unsubscribe, err := f.store.Bucket.Nudges()
	if err != nil {
		return err
	}
	defer unsubscribe()

	leave, lasting := ctx.Done(), context.WithoutCancel(ctx)
	stopBeating := f.heartbeat.keepUp(lasting)
	defer stopBeating()
	defer f.each(func(r *runner) { r.setHeld(false) })
	rounds := time.NewTimer(beatTime)
	defer rounds.Stop()
	for touch, repaired := time.Now(), time.Now(); !f.leaving || f.working(); {
		start := time.Now()
		if err := f.round(lasting); err == nil {
			touch, repaired = time.Now(), time.Now()
		} else if closed := f.store.NATS.Closed(); closed != nil {
			f.abandon()
			return closed
		} else if f.leaving && (!f.store.NATS.Connected() || time.Since(touch) > 2*roster.LeaseTime) {
			f.each((*runner).cancelWork) // nothing can be handed over
		} else if f.store.NATS.Connected() && time.Since(repaired) > 4*beatTime {
			f.repair(ctx, err)
			repaired = time.Now()
		}
		took := time.Since(start)
		rounds.Reset(time.Until(natsx.NextPoll(start, f.period())))
		select {
		case <-rounds.C:
		case <-nudges:
			f.table.Refresh()
		case e := <-f.ended:
			e.runner.noteEnded(e.err)
			// Many jobs tend to end together, and one round can deal with them all.
			f.collectEndingsFor(min(took, beatTime))
		case <-leave:
			f.leaving, leave = true, nil
			f.each((*runner).askToStop)
		}
	}
	stopBeating()
	f.depart(lasting)
	return nil
}

// period returns the time from the start of one round to the next.
func (f *Fleet) period() time.Duration {
	if f.alone && !slices.ContainsFunc(f.runners, func(r *runner) bool { return !r.running() }) {
		return loneBeatTime
	}
	return beatTime
}

func (f *Fleet) collectEndingsFor(d time.Duration) {
	for over := time.After(d); f.working(); {
		select {
		case e := <-f.ended:
			e.runner.noteEnded(e.err)
		case <-over:
			return
		}
	}
}

// repair handles a round that failed. If no stream answered, the bucket may have been deleted, so
// repair tries to restore the join's streams.
func (f *Fleet) repair(ctx context.Context, err error) {
	if natsx.IsUnanswered(err) {
		err = cmp.Or(f.store.Streams.Repair(ctx), err)
	}
	f.config.Logger.Warn("cannot renew leases; carrying on with the shards held", "error", err)
}

// depart gives up all leases at once, by ceasing to be a member.
func (f *Fleet) depart(ctx context.Context) {
	f.lastRound.Store(nil)
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	if f.store.NATS.Connected() && f.table.Forget(ctx, f.session) == nil {
		f.store.Bucket.Nudge()
		_ = f.store.NATS.Flush(ctx) // else the others notice at their next round
	}
}

// abandon ends all work when the connection is closed for good.
func (f *Fleet) abandon() {
	for f.each((*runner).cancelWork); f.working(); {
		e := <-f.ended
		e.runner.noteEnded(e.err)
	}
}

func (f *Fleet) working() bool { return slices.ContainsFunc(f.runners, (*runner).running) }

func (f *Fleet) each(do func(*runner)) {
	for _, r := range f.runners {
		do(r)
	}
}
