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

// Other returns the named join on the same server, with its stored settings, for reading only. It fails with
// [joinbucket.ErrNoJoin] if there is no such join.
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
	other.UseStoredShards(stored)
	return other, nil
}

// OtherReader returns the name of another join that reads a stream, or "" if none does. A subject can be in
// only one stream, so joins that read the same subject share that stream.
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

// CheckCycle returns an error if the join would read its own rows, by way of other joins on the server. Each
// join in such a cycle would wait for ever for the next join's progress.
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

// JoinNames returns the sorted names of the joins that have a bucket on the server.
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
