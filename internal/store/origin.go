package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func (s *Store) findOrigins(ctx context.Context) (origins []bucket.Origin, err error) {
	if !s.Spec.Routed() {
		return nil, nil
	}
	for i, input := range spec.Inputs(s.Spec) {
		origin, err := s.findOrigin(ctx, i)
		switch table := spec.TableOf(s.Spec, i); {
		case err == nil:
		case input.From.Join != "" && errors.Is(err, ErrNoStream):
			origin = bucket.Origin{Stream: input.From.Stream, Start: 1} // the router waits for that join
		case table == nil:
			return nil, fmt.Errorf("source %s: %w", input.Name, err)
		case table.Bucket != "" && errors.Is(err, ErrNoStream):
			return nil, fmt.Errorf("table %s: there is no KV bucket %s: correct the name, or create it with nats kv add %[2]s", input.Name, table.Bucket)
		default:
			return nil, fmt.Errorf("table %s: %w", input.Name, err)
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

func (s *Store) findOrigin(ctx context.Context, input int) (_ bucket.Origin, err error) {
	source, table := spec.Input(s.Spec, input), spec.TableOf(s.Spec, input)
	name := source.From.Stream
	if source.From.Join == "" && (table == nil || table.Bucket == "") {
		if name, err = s.findStream(ctx, source.From); err != nil {
			return bucket.Origin{}, err
		}
	}
	info, err := s.Info(ctx, name)
	if err != nil {
		return bucket.Origin{}, err
	}
	if err := cmp.Or(checkReadable(info), checkStored(&info.Config, source.From.Subject)); err != nil {
		return bucket.Origin{}, err
	}
	origin := bucket.Origin{Stream: name, Start: max(info.State.FirstSeq, 1), Last: info.State.LastSeq}
	if since, _ := source.From.StartTime(info.TimeStamp); !since.IsZero() {
		first, err := s.Since(ctx, name, since)
		if errors.Is(err, ErrNotFound) {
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

// checkReadable refuses a user's stream that reading would change.
func checkReadable(info *jetstream.StreamInfo) error {
	switch info.Config.Retention {
	case jetstream.WorkQueuePolicy:
		return fmt.Errorf("stream %s is a work queue, so reading it would take messages from its other consumers: "+
			"stop those, make a mirror of it with limits retention, which takes over its messages, and name the mirror in from.stream; "+
			"then give those consumers a new work queue that sources the mirror", info.Config.Name)
	case jetstream.InterestPolicy:
		return fmt.Errorf("stream %s has interest retention, so reading it would change what it keeps, and it would not keep records while workers are down: "+
			"change its retention to limits, with a max_age, as nats stream edit %[1]s --retention limits --max-age 7d does", info.Config.Name)
	default:
		return nil
	}
}

func (s *Store) findStream(ctx context.Context, from spec.From) (string, error) {
	holders, err := s.StreamNames(ctx, jetstream.WithStreamListSubject(from.Subject))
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
		info, err := s.Info(ctx, from.Stream)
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
	configs := FromConfigs(s.Spec)
	config := configs[slices.IndexFunc(configs, holds(from.Subject))]
	return config.Name, s.ensure(ctx, config)
}

// OtherReader returns another join that reads a stream, if there is one. A
// subject is in one stream only, so joins of the same subject share it.
func (s *Store) OtherReader(ctx context.Context, stream string) (string, error) {
	readers, err := s.OtherReaders(ctx, stream)
	if len(readers) > 0 {
		return readers[0], nil
	}
	return "", err
}

// OtherReaders returns all the other joins that read a stream or, with an error, those found so far.
func (s *Store) OtherReaders(ctx context.Context, stream string) (joins []string, _ error) {
	streams, err := s.StreamNames(ctx, jetstream.WithStreamListSubject(names.AnySettings))
	for _, kv := range streams {
		other, isJoin := names.JoinOf(kv)
		if !isJoin || other == s.Spec.Name {
			continue
		}
		e, err := s.Last(ctx, kv, names.KVSubject(other, names.SettingsKey))
		if err != nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return joins, fmt.Errorf("finding out whether join %s reads stream %s: %w", other, stream, err)
		}
		var theirs struct{ Origins []bucket.Origin } // whatever their format's version
		if json.Unmarshal(e.Data, &theirs) == nil && slices.ContainsFunc(theirs.Origins, func(o bucket.Origin) bool { return o.Stream == stream }) {
			joins = append(joins, other)
		}
	}
	return joins, err
}
