package retry

import (
	"context"
	"errors"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/replay"
)

// fetchPassed is fetch for a record that a parent has passed on. Such a record's position says only where it was
// played, so the record is found by its stored time. It returns nil if several records have that time.
func fetchPassed(ctx context.Context, log replay.Bundles, l *deadletter.Letter) (found *record.Record, _ error) {
	for seq := l.Seq + 1; ; {
		e, err := log.NextBundle(ctx, shardlog.Passed, seq)
		if errors.Is(err, natsx.ErrNotFound) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
		label, items, err := shardlog.ReadItems(&e)
		if err != nil {
			return nil, err
		}
		for i := range items {
			if rec := &items[i].Record; rec.Source == l.Source && rec.Stored.Equal(l.Stored) && items[i].Fault == "" {
				if found != nil {
					return nil, nil
				}
				found = rec
			}
		}
		if seq = e.Seq + 1; label.Time.After(l.Stored) {
			return found, nil
		}
	}
}
