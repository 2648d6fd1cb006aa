package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/names"
)

func (s *Store) readSettings(ctx context.Context) (*bucket.Settings, error) {
	e, err := s.Key(ctx, names.SettingsKey)
	if err != nil {
		return nil, err
	}
	return bucket.DecodeSettings(s.Spec.Name, e.Data)
}

// createSettings stores this file's settings, unless another's get there first.
func (s *Store) createSettings(ctx context.Context, configs []jetstream.StreamConfig) (*bucket.Settings, error) {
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
	created := &bucket.Settings{Version: format.First, Spec: s.Spec, Origins: origins}
	data, err := json.Marshal(created)
	if err != nil {
		return nil, err
	}
	if err = s.SwapKey(ctx, names.SettingsKey, 0, data); !errors.Is(err, ErrConflict) {
		return created, err
	}
	winner, err := s.readSettings(ctx)
	if errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("another process is creating the join: %w", nats.ErrTimeout)
	}
	return winner, err
}

// State returns ErrNotFound for a shard that has never started.
func (s *Shard) State(ctx context.Context) (bucket.ShardState, error) {
	var state bucket.ShardState
	e, err := s.store.Key(ctx, names.ShardKey(s.number))
	if err == nil && json.Unmarshal(e.Data, &state) != nil {
		state = bucket.ShardState{} // whatever is there, it says that the shard has started
	}
	return state, err
}

// SetState records that the shard has started, and why it is stopped, if it is.
func (s *Shard) SetState(ctx context.Context, stopped string) error {
	data, err := json.Marshal(bucket.ShardState{Version: format.First, Stopped: stopped, Reads: format.Newest})
	if err == nil {
		_, err = s.store.PutKey(ctx, names.ShardKey(s.number), data)
	}
	return err
}
