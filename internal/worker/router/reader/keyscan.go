package reader

import (
	"context"
	"math"
	"time"
)

// keyScan is a bucket's keys as a scan found them.
type keyScan struct {
	keys, earlier map[uint64]keyState // each key's last message: overall, and before the inherited cursor
	// explained is the most messages that the bucket can have had when an earlier router stored the inherited
	// cursor, provided that no message has been removed by hand since.
	explained uint64
	// last and end are the stream's last sequence when the scan began and when it finished. The scan reads up
	// to last, so it misses a key that is overwritten meanwhile. That key's new message is at or before end.
	last, end uint64
	removed   uint64
	now       time.Time
	took      time.Duration
}

// scanner returns a function for another goroutine, which scans the bucket whenever that is wanted, until ctx ends.
func (k *keyIndex) scanner(ctx context.Context, stream Source, done Signal) func() error {
	var before uint64
	if k.inherited != nil {
		before = k.inherited.before
	}
	k.wanted, k.scans, k.asked, k.pending = NewSignal(), make(chan *keyScan, 1), false, nil
	return func() error {
		for {
			select {
			case <-k.wanted:
			case <-ctx.Done():
				return nil
			}
			found, err := scanKeys(ctx, stream, before)
			if err != nil {
				return err
			}
			k.scans <- found
			done.Raise()
			before = 0
		}
	}
}

// scanKeys reads the last message of each key in a bucket. Earlier routers have read the messages below the
// sequence before, which is zero if those messages need not be told apart.
func scanKeys(ctx context.Context, stream Source, before uint64) (*keyScan, error) {
	start := time.Now()
	extent, err := stream.Extent(ctx)
	if err != nil {
		return nil, err
	}
	found := &keyScan{keys: map[uint64]keyState{}, earlier: map[uint64]keyState{}, last: extent.Last, removed: extent.Last - extent.Messages()}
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
