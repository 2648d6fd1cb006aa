package store

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/version"
)

func (s *Store) readSettings(ctx context.Context) (*bucket.Settings, error) {
	e, err := s.Key(ctx, names.SettingsKey)
	if err != nil {
		return nil, err
	}
	if string(e.Data) == restoring {
		return nil, restoringError(s.Spec.Name)
	}
	return bucket.DecodeSettings(s.Spec.Name, e.Data)
}

// storeSettings stores this file's settings, unless another's get there first. It
// returns those that are the join's.
func (s *Store) storeSettings(ctx context.Context, origins []bucket.Origin) (*bucket.Settings, error) {
	created := &bucket.Settings{Version: version.Newest, Spec: s.Spec, Origins: origins, Created: time.Now().UTC()}
	data, err := json.Marshal(created)
	if err != nil {
		return nil, err
	}
	if err = s.SwapKey(ctx, names.SettingsKey, 0, data); !errors.Is(err, ErrConflict) {
		return created, err
	}
	winner, err := s.readSettings(ctx)
	if isAbsent(err) {
		err = errBusy
	}
	return winner, err
}

// isAbsent reports whether an error says that a key or its bucket is not there.
func isAbsent(err error) bool { return errors.Is(err, ErrNotFound) || errors.Is(err, ErrNoStream) }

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
	data, err := json.Marshal(bucket.ShardState{Version: version.Newest, Stopped: stopped})
	if err == nil {
		_, err = s.store.PutKey(ctx, names.ShardKey(s.number), data)
	}
	return err
}
