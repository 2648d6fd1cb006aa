package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/names"
)

const (
	settingsVersion = 1
	stateVersion    = 1
)

// settings is what the bucket remembers of a join's creation.
type settings struct {
	Version int        `json:"version"`
	Spec    *spec.Spec `json:"spec"`
	Origins []Origin   `json:"origins,omitempty"`
}

func (s *Store) readSettings(ctx context.Context) (*settings, error) {
	e, err := s.Last(ctx, names.KVStream(s.Spec.Name), names.KVSubject(s.Spec.Name, names.SettingsKey))
	if err != nil {
		return nil, err
	}
	var stored settings
	err = json.Unmarshal(e.Data, &stored)
	switch {
	case stored.Version > settingsVersion:
		return nil, fmt.Errorf("join %q was created by a newer release of jetjoin (settings format %d; this one reads up to %d)",
			s.Spec.Name, stored.Version, settingsVersion)
	case err != nil || stored.Spec == nil || stored.Spec.Routed() && len(stored.Origins) != len(stored.Spec.Sources):
		return nil, fmt.Errorf("the key %s in the bucket of join %q is not in jetjoin's format", names.SettingsKey, s.Spec.Name)
	}
	return &stored, nil
}

// createSettings stores this file's settings, unless another's get there first.
func (s *Store) createSettings(ctx context.Context, configs []jetstream.StreamConfig) (*settings, error) {
	needed := configs[:1]
	if s.access < Create {
		needed = configs // a file that does not fit the streams must not become the join's
	}
	origins, err := s.findOrigins(ctx)
	if err == nil {
		err = s.ensure(ctx, needed...)
	}
	if err != nil {
		return nil, err
	}
	created := &settings{settingsVersion, s.Spec, origins}
	data, err := json.Marshal(created)
	if err != nil {
		return nil, err
	}
	_, err = s.Publish(ctx, &nats.Msg{Subject: names.KVSubject(s.Spec.Name, names.SettingsKey), Data: data}, jetstream.WithExpectLastSequencePerSubject(0))
	if !errors.Is(err, ErrConflict) {
		return created, err
	}
	winner, err := s.readSettings(ctx)
	if errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("another process is creating the join: %w", nats.ErrTimeout)
	}
	return winner, err
}

// State is what the bucket says of a shard that has started. It exists so that
// a lost mark is not mistaken for a new shard.
type State struct {
	Version int `json:"version"`
	// Stopped says why the shard has stopped on outside damage, if it has.
	Stopped string `json:"stopped,omitempty"`
}

// State returns ErrNotFound for a shard that has never started.
func (s *Shard) State(ctx context.Context) (State, error) {
	var state State
	e, err := s.store.Last(ctx, names.KVStream(s.name), s.stateSubject())
	if err == nil && json.Unmarshal(e.Data, &state) != nil {
		state = State{} // whatever is there, it says that the shard has started
	}
	return state, err
}

// SetState records that the shard has started, and why it is stopped, if it is.
func (s *Shard) SetState(ctx context.Context, stopped string) error {
	data, err := json.Marshal(State{stateVersion, stopped})
	if err == nil {
		_, err = s.store.Publish(ctx, &nats.Msg{Subject: s.stateSubject(), Data: data})
	}
	return err
}

func (s *Shard) stateSubject() string { return names.KVSubject(s.name, names.ShardKey(s.number)) }
