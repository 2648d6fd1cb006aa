package router

import (
	"context"
	"math"
	"time"

	"golang.org/x/sync/errgroup"
)

// survey is a bucket's keys as a scan found them.
type survey struct {
	keys, earlier map[uint64]keyState // the last messages of all, and of those before the inherited cursor
	// explained is the most messages that the bucket can have had at that cursor, if none was removed by hand.
	explained uint64
	// The scan went up to last. A key that it missed for being overwritten has a message up to end.
	last, end uint64
	removed   uint64
	now       time.Time
	took      time.Duration
}

// startSurveyor surveys the bucket whenever that is wanted, until ctx ends.
func (s *sourceReader) startSurveyor(ctx context.Context, group *errgroup.Group, done signal) {
	c, before := s.table.census, uint64(0)
	if c.inherited != nil {
		before = c.inherited.before
	}
	c.wanted, c.surveys, c.asked, c.pending = make(signal, 1), make(chan *survey, 1), false, nil
	group.Go(func() error {
		for {
			select {
			case <-c.wanted:
			case <-ctx.Done():
				return nil
			}
			found, err := surveyOf(ctx, s.stream, before)
			if err != nil {
				return err
			}
			c.surveys <- found
			done.raise()
			before = 0
		}
	})
}

// surveyOf scans a bucket, whose messages before a sequence were read by earlier routers.
func surveyOf(ctx context.Context, stream Source, before uint64) (*survey, error) {
	start := time.Now()
	extent, err := stream.Extent(ctx)
	if err != nil {
		return nil, err
	}
	found := &survey{keys: map[uint64]keyState{}, earlier: map[uint64]keyState{}, last: extent.Last, removed: extent.Last - extent.Messages()}
	held, later, rolledUp := map[uint64]int64{}, map[uint64]uint64{}, false // messages by subject
	for e, err := range stream.Scan(ctx, extent.First, extent.Last) {
		if err != nil {
			return nil, err
		}
		subject, state := stateOf(e, extent.MaxAge)
		if found.keys[subject] = state; before == 0 {
			continue
		}
		if held[subject]++; e.Seq < before {
			found.earlier[subject] = state
			found.explained++
		} else {
			later[subject]++
			rolledUp = rolledUp || len(e.Header["Nats-Rollup"]) > 0
		}
	}
	if extent, err = stream.Extent(ctx); err != nil {
		return nil, err
	}
	found.end, found.now, found.took = extent.Last, extent.Now, time.Since(start)

	// A later message has taken the place of an earlier one only if its key's history is full.
	found.explained += found.end + 1 - min(before, found.end+1)
	for subject, n := range later {
		if held[subject] < extent.History {
			found.explained -= min(n, found.explained)
		}
	}
	if rolledUp {
		found.explained = math.MaxUint64
	}
	return found, nil
}
