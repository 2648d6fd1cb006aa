package remove

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/roster"
)

// Remove deletes the plan's streams, and calls deleted after each. It refuses
// while workers run, because they would create everything again.
func (p *Plan) Remove(ctx context.Context, deleted func(Stream)) error {
	workers, err := p.workers(ctx)
	if err != nil {
		return err
	}
	if len(workers) > 0 {
		return fmt.Errorf("join %q has running workers, which would create it again: stop %s first; nothing was deleted",
			p.store.Spec.Name, strings.Join(workers, ", "))
	}
	if err := p.unsubscribe(ctx); err != nil {
		return fmt.Errorf("%w; nothing was deleted", err)
	}
	for _, stream := range p.Streams {
		if err := p.store.NATS.Stream(stream.Name).Delete(ctx); err != nil {
			return fmt.Errorf("%w; run this again to delete the rest", err)
		}
		deleted(stream)
	}
	return nil
}

// workers returns the IDs of the living workers. A killed worker looks alive until its lease runs
// out, so workers waits that long before it names any.
func (p *Plan) workers(ctx context.Context) (ids []string, err error) {
	workers, err := roster.Read(ctx, p.store)
	for start := workers.Time; err == nil && len(workers.Members) > 0 && workers.Time.Sub(start) <= roster.LeaseTime; {
		select {
		case <-time.After(100 * time.Millisecond):
			workers, err = roster.Read(ctx, p.store)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	if errors.Is(err, natsx.ErrNoStream) {
		return nil, nil
	}
	for _, member := range workers.Members {
		ids = append(ids, member.ID)
	}
	return ids, err
}
