package joinbucket

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/version"
)

// ErrNoJoin says that no settings are stored under a name.
var ErrNoJoin = errors.New("does not exist on this server")

// Restoring is stored in place of the settings until a restore is complete. No release takes it for
// settings, so no worker starts on half a join, however the restore ends.
const Restoring = `{"restoring":true}`

// restoringError has the join's name. It is transient, so that a worker waits.
type restoringError string

func (e restoringError) Error() string {
	return fmt.Sprintf("join %q is being restored: if that was cut off, run worker delete and restore it again", string(e))
}

func (restoringError) Unwrap() []error { return []error{nats.ErrTimeout, ErrNoJoin} }

// Settings returns the join's stored settings, which may differ from those of a worker's file.
func (b *Bucket) Settings(ctx context.Context) (*bucket.Settings, error) {
	e, err := b.Key(ctx, names.SettingsKey)
	if err != nil {
		return nil, err
	}
	if string(e.Data) == Restoring {
		return nil, restoringError(b.join)
	}
	return bucket.DecodeSettings(b.join, e.Data)
}

// ShardState returns ErrNotFound for a shard that has never started.
func (b *Bucket) ShardState(ctx context.Context, shard int) (bucket.ShardState, error) {
	var state bucket.ShardState
	e, err := b.Key(ctx, names.ShardKey(shard))
	if err == nil && json.Unmarshal(e.Data, &state) != nil {
		state = bucket.ShardState{} // whatever is there, it says that the shard has started
	}
	return state, err
}

// SetShardState records that the shard has started, and why it is stopped, if it is.
func (b *Bucket) SetShardState(ctx context.Context, shard int, stopped string) error {
	data, err := json.Marshal(bucket.ShardState{Version: version.Newest, Stopped: stopped})
	if err == nil {
		_, err = b.PutKey(ctx, names.ShardKey(shard), data)
	}
	return err
}
