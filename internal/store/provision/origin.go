package provision

import (
	"context"
	"errors"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

func (s creation) findOrigins(ctx context.Context) ([]bucket.Origin, error) {
	if !s.join.Spec.Routed() {
		return nil, nil
	}
	var first, further []bucket.Origin
	var problems Problems
	for i := range spec.Inputs(s.join.Spec) {
		switch found, err := s.findOriginsOf(ctx, i); {
		case err == nil:
			first, further = append(first, found[0]), append(further, found[1:]...)
		case natsx.IsTransient(err) || ctx.Err() != nil:
			return nil, source.NameInput(s.join.Spec, i, err)
		default:
			problems = problems.With(source.NameInput(s.join.Spec, i, err))
		}
	}
	if problems != nil {
		return nil, problems
	}
	return append(first, further...), nil
}

// checkNamedStreams refuses a from.stream that would block the router of a join that exists.
func (s *Streams) checkNamedStreams(ctx context.Context) error {
	for input, in := range spec.Inputs(s.join.Spec) {
		if err := source.NewOrigins(s.join).CheckNamed(ctx, input, in.From); err != nil {
			return err
		}
	}
	return nil
}

func (s creation) findOriginsOf(ctx context.Context, input int) ([]bucket.Origin, error) {
	from := spec.Input(s.join.Spec, input).From
	switch found, err := source.Find(ctx, s.join, input); {
	case from.Join != "" && errors.Is(err, natsx.ErrNoStream):
		return []bucket.Origin{{Stream: from.Stream, Start: 1}}, nil // the router waits for that join
	case !errors.Is(err, source.ErrToCreate):
		return found, err
	}
	configs := FromConfigs(s.join.Spec)
	if err := s.Ensure(ctx, configs[slices.IndexFunc(configs, holds(from.Subject))]); err != nil {
		return nil, err
	}
	found, err := source.Find(ctx, s.join, input)
	if errors.Is(err, source.ErrToCreate) {
		return nil, errBusy // another process has deleted the stream again, to undo its own attempt
	}
	return found, err
}
