package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// checkLogConsumers returns an error if the account allows one consumer a stream, and JetStream is reached
// through a leaf node or an import. A log then needs a second consumer for single reads, besides that of the
// shard's owner.
func (s creation) checkLogConsumers(p *plan) error {
	if p.tier.Limits.MaxConsumers == 1 && s.join.NATS.IsRelayed() {
		return fmt.Errorf("%s allows 1 consumer a stream (max_consumers), but through a leaf node or an import the join needs 2: have the limit raised", p.owner)
	}
	return nil
}

// checkSourceConsumers refuses a user's stream that has no consumers to spare for the router.
func (s creation) checkSourceConsumers(ctx context.Context, p *plan, origins []bucket.Origin) error {
	needs := map[string]int{}
	for _, origin := range origins {
		needs[origin.Stream]++
	}
	for stream, need := range needs {
		info, err := s.join.NATS.Stream(stream).Info(ctx)
		if errors.Is(err, natsx.ErrNoStream) {
			continue // that of a join which is yet to be created
		} else if err != nil {
			return err
		}
		if s.join.NATS.IsRelayed() {
			need++
		}
		limit, owner := info.Config.MaxConsumers, "the stream"
		// With tiers, the stream's other consumers may count against a different tier than the router's
		// consumers do.
		if most := p.tier.Limits.MaxConsumers; most > 0 && (limit <= 0 || most < limit) && (p.tiers == nil || info.Config.Replicas == 1) {
			limit, owner = most, p.owner
		}
		if limit > 0 && info.State.Consumers+need > limit {
			return fmt.Errorf("stream %s has %d of the %d consumers that %s allows (max_consumers), and the join needs %d more: delete some, or have the limit raised",
				stream, info.State.Consumers, limit, owner, need)
		}
	}
	return nil
}
