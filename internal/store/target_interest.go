package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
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
		filters, err := t.consumerFilters(ctx, info.Config.Name)
		if err != nil {
			return nil, fmt.Errorf("listing the consumers of stream %s, which has interest retention: %w", info.Config.Name, t.store.Explain(err))
		}
		all = append(all, interest{&info.Config, filters})
	}
	return all, nil
}

func (t *Target) consumerFilters(ctx context.Context, name string) (filters []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := t.store.JS.Stream(ctx, name)
	if err != nil || stream.CachedInfo().State.Consumers == 0 {
		return nil, err
	}
	consumers := stream.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		if filters = append(filters, consumer.Config.FilterSubjects...); len(consumer.Config.FilterSubjects) == 0 {
			filters = append(filters, cmp.Or(consumer.Config.FilterSubject, ">"))
		}
	}
	return filters, consumers.Err()
}

// check fails with errNoInterest for a subject whose message would be dropped.
func (all interests) check(subject string) error {
	for _, stream := range all {
		stored := storedFrom(stream.config, subject)
		read := func(filter string) bool { return overlapsAny(stored, filter) }
		if len(stored) > 0 && !slices.ContainsFunc(stream.filters, read) {
			return fmt.Errorf("stream %s %w", stream.config.Name, errNoInterest)
		}
	}
	return nil
}

// storedFrom is [storedAs] for what is published to the stream itself, and not copied from another.
func storedFrom(config *jetstream.StreamConfig, published string) []string {
	return storedAs(&jetstream.StreamConfig{Subjects: config.Subjects, SubjectTransform: config.SubjectTransform}, published)
}

func overlapsAny(patterns []string, other string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		_, some := intersect(pattern, other)
		return some
	})
}
