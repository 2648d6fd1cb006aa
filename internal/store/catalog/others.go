package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
)

// Other returns another join as it is stored, to look at. It fails with [joinbucket.ErrNoJoin].
func (j *Join) Other(ctx context.Context, name string) (*Join, error) {
	named := j.Sibling(&spec.Spec{Name: name})
	named.Working = j.Working
	stored, err := named.Bucket.Settings(ctx)
	if natsx.IsAbsent(err) {
		return nil, fmt.Errorf("join %q %w", name, joinbucket.ErrNoJoin)
	} else if err != nil {
		return nil, fmt.Errorf("join %q: %w", name, err)
	}
	other := j.Sibling(stored.Spec)
	other.Origins, other.Working = stored.Origins, j.Working
	return other, nil
}

// OtherReader returns another join that reads a stream, if there is one. A
// subject is in one stream only, so joins of the same subject share it.
func (j *Join) OtherReader(ctx context.Context, stream string) (string, error) {
	readers, err := j.OtherReaders(ctx, stream)
	if len(readers) > 0 {
		return readers[0], nil
	}
	return "", err
}

// OtherReaders returns all the other joins that read a stream or, with an error, those found so far.
func (j *Join) OtherReaders(ctx context.Context, stream string) (joins []string, _ error) {
	streams, err := j.NATS.StreamNames(ctx, jetstream.WithStreamListSubject(names.AnySettings))
	for _, kv := range streams {
		other, isJoin := names.JoinOf(kv)
		if !isJoin || other == j.Spec.Name {
			continue
		}
		e, err := j.NATS.Stream(kv).Last(ctx, names.KVSubject(other, names.SettingsKey))
		if err != nil && !errors.Is(err, natsx.ErrNotFound) && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return joins, fmt.Errorf("finding out whether join %s reads stream %s: %w", other, stream, err)
		}
		var theirs struct{ Origins []bucket.Origin } // whatever their format's version
		if json.Unmarshal(e.Data, &theirs) == nil && slices.ContainsFunc(theirs.Origins, func(o bucket.Origin) bool { return o.Stream == stream }) {
			joins = append(joins, other)
		}
	}
	return joins, err
}

// CheckCycle refuses a join that would come to read its own rows through stored ones.
// Each would wait for the progress of the next for ever.
func (j *Join) CheckCycle(ctx context.Context) error {
	seen := map[string]bool{}
	var follow func(join *spec.Spec, way []string) error
	follow = func(join *spec.Spec, way []string) error {
		for _, name := range spec.JoinsRead(join) {
			way := append(slices.Clip(way), name)
			if name == j.Spec.Name {
				return &spec.Error{Problem: fmt.Sprintf("join %s reads %s, which is a cycle: remove one of those from settings, or delete one of those joins",
					name, strings.Join(way, ", which reads "))}
			}
			if seen[name] {
				continue
			}
			seen[name] = true
			next, err := j.Other(ctx, name)
			if err == nil {
				err = follow(next.Spec, way)
			}
			if err != nil && !errors.Is(err, joinbucket.ErrNoJoin) {
				return err
			}
		}
		return nil
	}
	return follow(j.Spec, nil)
}

// StoredSpec returns the settings that are stored with the named join.
func StoredSpec(ctx context.Context, js jetstream.JetStream, name string) (*spec.Spec, error) {
	j, err := New(ctx, js, &spec.Spec{Name: name}, nil)
	if err != nil {
		return nil, err
	}
	stored, err := j.Bucket.Settings(ctx)
	if natsx.IsAbsent(err) {
		return nil, fmt.Errorf("join %q %w: worker list shows those that do", name, joinbucket.ErrNoJoin)
	} else if err != nil {
		return nil, err
	}
	return stored.Spec, nil
}

// JoinNames returns, in order, the names that the server has a join's bucket for.
func JoinNames(ctx context.Context, js jetstream.JetStream) (joins []string, _ error) {
	j, err := New(ctx, js, &spec.Spec{}, nil)
	if err != nil {
		return nil, err
	}
	streams, err := j.NATS.StreamNames(ctx, jetstream.WithStreamListSubject(names.AnySettings))
	for _, stream := range streams {
		if name, isJoin := names.JoinOf(stream); isJoin {
			joins = append(joins, name)
		}
	}
	slices.Sort(joins)
	return joins, err
}
