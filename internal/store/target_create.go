package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// TargetConfigs returns the stream that output.create makes if none holds output.subject.
// Once made it is the user's: no later setting changes its limits, and it outlasts the join.
func TargetConfigs(join *spec.Spec) []jetstream.StreamConfig {
	template, err := subject.Parse(join.Output.Subject)
	if err != nil || !join.Output.Create {
		return nil
	}
	config := baseConfig(join, names.TargetStream(join.Name), "rows for output.subject", template.Filter())
	if bucket := template.Bucket(); bucket != "" {
		config.Name, config.Subjects = names.BucketStream(bucket), []string{names.BucketSubject(bucket, ">")}
		config.MaxMsgsPerSubject, config.DenyDelete, config.AllowRollup, config.AllowDirect = 1, true, true, true
	} else {
		config.MaxAge = join.Output.MaxAge
	}
	return []jetstream.StreamConfig{config}
}

// provide makes the stream of output.create, or gives it a subject that has changed,
// unless a stream of the user's holds the subject. It returns the holders as they then are.
func (t *Target) provide(ctx context.Context, holders []*jetstream.StreamInfo) ([]*jetstream.StreamInfo, error) {
	s, want, filter := t.store, TargetConfigs(t.store.Spec)[0], t.Template.Filter()
	if slices.ContainsFunc(holders, func(info *jetstream.StreamInfo) bool {
		return info.Config.Name != want.Name || slices.ContainsFunc(info.Config.Subjects, func(held string) bool { return within(filter, held) })
	}) {
		return holders, nil
	}
	info, err := s.Info(ctx, want.Name)
	switch {
	case errors.Is(err, ErrNoStream):
		err = s.ensure(ctx, want)
	case err == nil && t.Template.Bucket() == "":
		have := info.Config
		have.Subjects = append(slices.DeleteFunc(have.Subjects, func(held string) bool {
			_, overlaps := intersect(held, filter) // which a stream's subjects may not
			return overlaps
		}), filter)
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		_, err = s.JS.UpdateStream(ctx, have)
		err = s.Explain(err)
	}
	if err != nil {
		return nil, fmt.Errorf("making a stream for output.subject: %w", err)
	}
	return t.holders(ctx)
}
