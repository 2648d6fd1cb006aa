package router

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

const (
	// pace is the least time between rounds that find the sources drained, and
	// roundTime the longest that a record is held back to fill a bundle.
	pace, roundTime = 3 * time.Millisecond, 50 * time.Millisecond
	// resendPause is the least time between tries at a log that is full.
	resendPause = 500 * time.Millisecond
)

// errNewPass ends a pass: a log has filled up or has room again, a stream has gone back, or
// a bucket is to be loaded again.
var errNewPass = errors.New("the sources are to be read from another place")

// pass reads the sources for the shards whose logs have room, from where the one that
// is furthest behind left off. So a full log holds up no other, and needs no buffer:
// its records stay in the user's streams until a later pass goes back for them.
func (r *router) pass(ctx context.Context) error {
	if err := r.placeCursors(ctx); err != nil {
		return err
	}
	if err := r.startLoads(ctx); err != nil {
		return err
	}
	open := slices.DeleteFunc(slices.Clone(r.outlets), (*outlet).full)
	if len(open) == 0 {
		return r.awaitRoom(ctx)
	}
	for _, s := range r.readers {
		if err := s.seek(ctx, slices.MinFunc(s.cursorsIn(open), byPlace)); err != nil {
			return err
		}
		s.rewinds = rewindWatch{furthest: slices.MaxFunc(s.cursorsIn(r.outlets), byPlace), found: make(signal, 1)}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range r.readers {
		if s.followed() {
			s.startPump(ctx, group, r.news)
		}
	}
	group.Go(func() error { return r.route(ctx) })
	err := group.Wait()
	for _, o := range open {
		if !o.full() {
			o.advance(r.readers) // so that the next pass need not go back for it
		}
	}
	return err
}

// cursorsIn returns the place in the reader's stream from which each shard needs its records.
func (s *sourceReader) cursorsIn(outlets []*outlet) []shardlog.Cursor {
	cursors := make([]shardlog.Cursor, len(outlets))
	for i, o := range outlets {
		// The origin counts only until there is a cursor: it is settled anew if the bucket is lost.
		if cursors[i] = o.writer.Cursors[s.name]; cursors[i].Seq == 0 {
			cursors[i].Seq = s.origin.Start
			if s.upstream == nil {
				cursors[i].Stamp = s.origin.Stamp
			}
		}
	}
	return cursors
}

func byPlace(c, d shardlog.Cursor) int {
	switch {
	case c.Before(d):
		return -1
	case d.Before(c):
		return 1
	}
	return 0
}

func (r *router) route(ctx context.Context) error {
	for ctx.Err() == nil {
		start := time.Now()
		drained, err := r.round(ctx, start.Add(roundTime))
		if err == nil {
			err = r.send(ctx)
		}
		if err == nil {
			err = r.sweep(ctx)
		}
		if err == nil {
			err = r.resend(ctx)
		}
		if err == nil {
			err = cmp.Or(r.checkPumps(), r.checkLoads())
		}
		if err != nil {
			return err
		}
		if drained {
			r.rest(ctx, start)
		}
	}
	return ctx.Err()
}

// rest waits until there is something to do, and for the round to have taken its pace.
func (r *router) rest(ctx context.Context, start time.Time) {
	wait := r.untilProgress()
	if slices.ContainsFunc(r.outlets, (*outlet).full) {
		wait = min(wait, time.Until(r.nextResend))
	}
	if slices.ContainsFunc(r.readers, func(s *sourceReader) bool { return s.head != nil }) {
		// The record waits for another probe of some source, which for a mirror or a join takes many.
		switch slowest := r.slowest(); {
		case slowest.upstream != nil && slowest.head == nil:
			wait = min(wait, time.Until(slowest.upstream.nextProbe))
		case slices.ContainsFunc(r.readers, (*sourceReader).awaitsMirror):
			wait = mirrorPause
		default:
			wait = 0
		}
	}
	select {
	case <-r.news:
	case <-time.After(wait):
	case <-ctx.Done():
	}
	time.Sleep(pace - time.Since(start))
}

// resend offers the full logs the bundles that they refused, when it is time to.
// It returns errNewPass if one is taken.
func (r *router) resend(ctx context.Context) error {
	start := time.Now()
	if start.Before(r.nextResend) || !slices.ContainsFunc(r.outlets, (*outlet).full) {
		return nil
	}
	full := slices.DeleteFunc(slices.Clone(r.outlets), func(o *outlet) bool { return !o.full() })
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, o := range full {
		group.Go(func() error { return o.append(ctx, *o.refused) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.nextResend = time.Now().Add(max(resendPause, 10*time.Since(start)))
	if slices.ContainsFunc(full, func(o *outlet) bool { return !o.full() }) {
		return errNewPass
	}
	return nil
}

// awaitRoom is the pass when every log is full.
func (r *router) awaitRoom(ctx context.Context) error {
	for {
		select {
		case <-time.After(time.Until(r.nextResend)):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := r.resend(ctx); err != nil {
			return err
		}
	}
}
