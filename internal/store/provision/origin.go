package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

func (s creation) findOrigins(ctx context.Context) (origins []bucket.Origin, err error) {
	if !s.join.Spec.Routed() {
		return nil, nil
	}
	var problems Problems
	for i, input := range spec.Inputs(s.join.Spec) {
		origin, err := s.findOrigin(ctx, i)
		switch table := spec.TableOf(s.join.Spec, i); {
		case err == nil:
		case input.From.Join != "" && errors.Is(err, natsx.ErrNoStream):
			origin, err = bucket.Origin{Stream: input.From.Stream, Start: 1}, nil // the router waits for that join
		case table == nil:
			err = fmt.Errorf("source %s: %w", input.Name, err)
		case table.Bucket != "" && errors.Is(err, natsx.ErrNoStream):
			err = fmt.Errorf("table %s: there is no KV bucket %s: correct the name, or create it with nats kv add %[2]s", input.Name, table.Bucket)
		default:
			err = fmt.Errorf("table %s: %w", input.Name, err)
		}
		if natsx.IsTransient(err) || err != nil && ctx.Err() != nil {
			return nil, err
		}
		origins, problems = append(origins, origin), problems.With(err)
	}
	if problems != nil {
		return nil, problems
	}
	return origins, nil
}

func (s creation) findOrigin(ctx context.Context, input int) (_ bucket.Origin, err error) {
	in := spec.Input(s.join.Spec, input)
	name := in.From.Stream
	if in.From.Join == "" && spec.KindOf(s.join.Spec, input) != spec.BucketInput {
		if name, err = s.findStream(ctx, in.From); err != nil {
			return bucket.Origin{}, err
		}
	}
	info, err := s.join.NATS.Stream(name).Info(ctx)
	if err != nil {
		return bucket.Origin{}, err
	}
	if err := cmp.Or(source.CheckReadable(info), source.CheckStored(&info.Config, in.From.Subject)); err != nil {
		return bucket.Origin{}, err
	}
	origin := bucket.Origin{Stream: name, Start: max(info.State.FirstSeq, 1), Last: info.State.LastSeq}
	if since, _ := in.From.StartTime(info.TimeStamp); !since.IsZero() {
		first, err := s.join.NATS.Stream(name).Since(ctx, since)
		if errors.Is(err, natsx.ErrNotFound) {
			first.Seq, err = origin.Last+1, nil
		}
		if err != nil {
			return bucket.Origin{}, err
		}
		origin.Start = first.Seq
	}
	if origin.Start > 1 && info.State.LastTime.After(time.Unix(0, 0)) {
		origin.Stamp = info.State.LastTime.UnixNano()
	}
	return origin, nil
}

func (s creation) findStream(ctx context.Context, from spec.From) (string, error) {
	holders, err := s.join.NATS.StreamNames(ctx, jetstream.WithStreamListSubject(from.Subject))
	switch {
	case err != nil:
		return "", err
	case slices.Contains(holders, from.Stream):
		return from.Stream, nil
	case from.Stream == "" && len(holders) == 1:
		return holders[0], nil
	case from.Stream == "" && len(holders) > 1:
		return "", fmt.Errorf("the subject %s is in the streams %s: choose one with from.stream", from.Subject, strings.Join(holders, " and "))
	}

	if from.Stream != "" {
		info, err := s.join.NATS.Stream(from.Stream).Info(ctx)
		switch {
		case err == nil && (info.Config.Mirror != nil || len(info.Config.Sources) > 0 || info.Config.SubjectTransform != nil):
			return from.Stream, nil // it holds subjects that it does not listen on
		case err == nil:
			return "", fmt.Errorf("stream %s does not hold the subject %s, but %s: correct from.subject or from.stream",
				from.Stream, from.Subject, strings.Join(info.Config.Subjects, ", "))
		case !errors.Is(err, jetstream.ErrStreamNotFound):
			return "", err
		case !from.Create || len(holders) > 0:
			return "", fmt.Errorf("there is no stream %s: correct from.stream, or leave it out to have it looked up", from.Stream)
		}
	}
	if !from.Create {
		return "", fmt.Errorf(`no stream holds the subject %s: create one, add "create: true" under from, `+
			`or name with from.stream one that gets it by a mirror, a source or a transform`, from.Subject)
	}
	configs := FromConfigs(s.join.Spec)
	config := configs[slices.IndexFunc(configs, holds(from.Subject))]
	return config.Name, s.Ensure(ctx, config)
}
