package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx/pattern"
)

// A stream with interest retention acknowledges a message that none of its consumers would
// get, and stores nothing. So its consumers are looked up before rows are sent there.

// errNoInterest says that a stream would drop a row, because no consumer is waiting for it.
var errNoInterest = errors.New("has interest retention and no consumer for a row's subject, so it would not keep the row: add a consumer, or give it limits retention")

// interests has, for each stream with interest retention, what its consumers read.
type interests []interest

type interest struct {
	config  *jetstream.StreamConfig
	filters []string
}

func (t *Target) interest(ctx context.Context) (all interests, _ error) {
	for _, info := range t.byInterest {
		filters, err := t.join.NATS.Stream(info.Config.Name).ConsumerFilters(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the consumers of stream %s, which has interest retention: %w", info.Config.Name, t.join.NATS.Explain(err))
		}
		all = append(all, interest{&info.Config, filters})
	}
	return all, nil
}

// check fails with errNoInterest for a subject whose message would be dropped.
func (all interests) check(subject string) error {
	for _, stream := range all {
		stored := pattern.StoredFrom(stream.config, subject)
		read := func(filter string) bool { return pattern.OverlapsAny(stored, filter) }
		if len(stored) > 0 && !slices.ContainsFunc(stream.filters, read) {
			return fmt.Errorf("stream %s %w", stream.config.Name, errNoInterest)
		}
	}
	return nil
}
