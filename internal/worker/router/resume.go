package router

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// Resume unblocks a router that cannot find its place among the rows of a restored upstream join, by placing
// the cursors according to the rows' due times. It returns a sentence for each input that may lose or repeat
// rows as a result. If it returns no sentence, it has changed nothing.
func Resume(ctx context.Context, config Config) (risks []string, _ error) {
	r, err := open(ctx, config, config.Joins.Subscribe)
	if err != nil {
		return nil, err
	}
	if err := r.divide(ctx); err != nil {
		return nil, err
	}
	for _, input := range r.readers.Chains {
		var passed, read uint64
		var latest time.Time
		for _, s := range input.Shards {
			placed, unsure, err := s.PlaceByTime(ctx, r.writers.cursorsOf(s.State))
			if errors.Is(err, reader.ErrNotRemade) {
				return nil, fmt.Errorf("join %s has not yet come as far as source %s had read: run its workers, and try again", input.Other.Name, input.Input)
			} else if err != nil {
				return nil, err
			}
			if r.writers.setCursors(s.State, placed); unsure == nil {
				continue
			}
			if passed, read = passed+unsure.Passed, read+unsure.Read; unsure.Due.After(latest) {
				latest = unsure.Due
			}
		}
		if read > 0 {
			risks = append(risks, fmt.Sprintf("source %s had read %d rows that join %s lost when it went back, the last of which was due at %s. "+
				"It passes over the %d rows that are now due before those: any of them that it had not read is lost. "+
				"It reads all later rows, so those whose input has been sent again are repeated",
				input.Input, read, input.Other.Name, latest.Format(time.RFC3339), passed))
		}
	}
	if risks == nil {
		return nil, nil
	}
	return risks, r.writers.storeCursors(ctx)
}
