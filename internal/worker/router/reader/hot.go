package reader

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// A bucket without history keeps only the last value of each key, so no row can depend on seeing an earlier
// value. The router skips values that are overwritten at once, which keeps a key that changes very often from
// filling every shard's log.

// When a key changes twice within hotPeriod, all further changes are buffered until the period ends or the
// buffer has hotBytes.
const hotPeriod, hotBytes = 100 * time.Millisecond, 1 << 20

// skipOverwritten returns a deliver that passes changes on through passLatest, which it starts in group.
func skipOverwritten(ctx context.Context, group *errgroup.Group, pass deliver) deliver {
	changes := make(chan *shardlog.Entry, 16)
	group.Go(func() error { return passLatest(ctx, changes, pass) })
	return func(e *shardlog.Entry) error {
		select {
		case changes <- e:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// passLatest calls pass for each change, in order, until ctx ends. It skips a buffered change if a later
// change of the same key has already arrived.
func passLatest(ctx context.Context, changes <-chan *shardlog.Entry, pass deliver) error {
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
				if err := pass(e); err != nil {
					return err
				}
				continue
			}
			if held, size = append(held, e), size+len(e.Data)+heldCost; size < hotBytes {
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
