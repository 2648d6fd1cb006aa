package reader

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// A bucket without history has only the last value of a key, so no row has a claim to
// an earlier one. Leaving those out keeps a hot key from filling every shard's log.

const (
	// A key that changes twice within hotPeriod holds the changes up until that ends, or
	// until they have this many bytes.
	hotPeriod, hotBytes = 100 * time.Millisecond, 1 << 20
	heldCost            = 200 // besides its data, of a change that is held
)

// passLatest passes on changes in order, less those that a later one at hand overwrites,
// until ctx ends.
func passLatest(ctx context.Context, changes <-chan shardlog.Entry, pass deliver) error {
	var held []*shardlog.Entry
	var size int
	var period <-chan time.Time
	latest := map[string]uint64{} // the sequence of each subject that has changed in the period
	for {
		select {
		case e := <-changes:
			if period == nil {
				period = time.After(hotPeriod)
			}
			_, again := latest[e.Subject]
			if latest[e.Subject] = e.Seq; !again && len(held) == 0 {
				if err := pass(&e); err != nil {
					return err
				}
				continue
			}
			if held, size = append(held, &e), size+len(e.Data)+heldCost; size < hotBytes {
				continue
			}
		case <-period:
		case <-ctx.Done():
			return ctx.Err()
		}
		for _, e := range held {
			if latest[e.Subject] != e.Seq {
				continue
			}
			if err := pass(e); err != nil {
				return err
			}
		}
		held, size, period = nil, 0, nil
		clear(latest)
	}
}
