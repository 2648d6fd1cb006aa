package router

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// Resume has a router go on that cannot find its place among the rows of a join which has
// gone back. It returns a sentence for each risk. With none, it has changed nothing.
func Resume(ctx context.Context, config Config) (risks []string, _ error) {
	r := &router{Config: config}
	if err := r.openReaders(ctx, r.Joins.Subscribe); err != nil {
		return nil, err
	}
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	for _, input := range r.chained {
		var passed, read uint64
		var latest time.Time
		for _, s := range input.readers {
			err := s.refresh(ctx)
			if err == nil {
				err = s.placeRowCursors(ctx, r.outlets, func(found rowsFound) {
					if passed, read = passed+found.passed, read+found.read; found.due.After(latest) {
						latest = found.due
					}
				})
			}
			if errors.Is(err, errNotRemade) {
				return nil, fmt.Errorf("join %s has not yet come as far as source %s had read: run its workers, and try again", input.join.Name, input.name)
			} else if err != nil {
				return nil, err
			}
		}
		if read > 0 {
			risks = append(risks, fmt.Sprintf("source %s had read %d rows that join %s lost when it went back, the last of which was due at %s. "+
				"It passes over the %d rows that are now due before those: any of them that it had not read is lost. "+
				"It reads all later rows, so those whose input has been sent again are repeated",
				input.name, read, input.join.Name, latest.Format(time.RFC3339), passed))
		}
	}
	if risks == nil {
		return nil, nil
	}
	return risks, r.storeCursors(ctx)
}

// storeCursors sends each shard its cursors, with no record and no later time.
func (r *router) storeCursors(ctx context.Context) error {
	for _, o := range r.outlets {
		last := o.writer.Label()
		if err := o.append(ctx, shardlog.Label{Time: last.Time, Lag: last.Lag, ClockLimits: last.ClockLimits}); err != nil {
			return fmt.Errorf("shard %d: %w", o.number, err)
		}
	}
	return nil
}
