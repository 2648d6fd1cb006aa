package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// ErrNoJoin says that no settings are stored under a name.
var ErrNoJoin = errors.New("does not exist on this server")

// byName returns a store that knows only its join's name, on a server that can hold one.
func byName(ctx context.Context, js jetstream.JetStream, name string) (*Store, error) {
	s := &Store{JS: js, Spec: &spec.Spec{Name: name}}
	s.blamed.Store(new(js.Conn().LastError()))
	return s, s.CheckServer(ctx)
}

// StoredSpec returns the settings that are stored with the named join.
func StoredSpec(ctx context.Context, js jetstream.JetStream, name string) (*spec.Spec, error) {
	s, err := byName(ctx, js, name)
	if err != nil {
		return nil, err
	}
	stored, err := s.readSettings(ctx)
	if isAbsent(err) {
		return nil, fmt.Errorf("join %q %w: worker list shows those that do", name, ErrNoJoin)
	} else if err != nil {
		return nil, err
	}
	return stored.Spec, nil
}

// JoinNames returns, in order, the names that the server has a join's bucket for.
func JoinNames(ctx context.Context, js jetstream.JetStream) (joins []string, _ error) {
	s, err := byName(ctx, js, "")
	if err != nil {
		return nil, err
	}
	streams, err := s.StreamNames(ctx, jetstream.WithStreamListSubject(names.AnySettings))
	for _, stream := range streams {
		if name, isJoin := names.JoinOf(stream); isJoin {
			joins = append(joins, name)
		}
	}
	slices.Sort(joins)
	return joins, err
}
