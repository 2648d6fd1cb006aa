package router

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// send sends the records that have been gathered, and progress where it is needed.
// It returns errNewPass if a log had no room for its records.
func (r *router) send(ctx context.Context) error {
	r.raiseFloors()
	recipients := r.recipients()
	label := shardlog.Label{Time: r.complete(), ClockLimits: r.clockLimits()}
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, o := range recipients {
		o.advance(r.readers)
		group.Go(func() error { return o.send(ctx, label) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if slices.ContainsFunc(recipients, (*outlet).full) {
		r.nextResend = time.Now().Add(resendPause)
		return errNewPass
	}
	for _, s := range r.readers {
		for _, o := range recipients {
			s.recall(o.writer.Label().Cursors[s.name])
		}
	}
	r.raiseFloors()
	return nil
}

// complete returns the time up to which every source has been read, or zero.
func (r *router) complete() time.Time {
	slowest := r.slowest()
	if slowest.clear.IsZero() || slices.ContainsFunc(r.readers, (*sourceReader).loading) {
		return time.Time{}
	}
	complete := slowest.clear.Add(-natsx.InFlight)
	if limit := slowest.timeLimit; limit != nil && limit.Before(complete) {
		complete = *limit
	}
	return complete.UTC()
}

func (r *router) slowest() *sourceReader {
	return slices.MinFunc(r.readers, func(a, b *sourceReader) int { return a.clear.Compare(b.clear) })
}

// raiseFloors moves each floor up to its cursor, if no record is left to send.
func (r *router) raiseFloors() {
	if slices.ContainsFunc(r.outlets, func(o *outlet) bool { return !o.writer.Empty() }) {
		return
	}
	for _, s := range r.readers {
		s.cursor.Floor = max(s.cursor.Floor, s.cursor.Seq)
	}
}
