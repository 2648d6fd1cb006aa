package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
	"github.com/jetjoin/jetjoin/internal/store/provision"
)

// Restoration is a join that is being restored from a backup. No other process can open the join before
// Finish.
type Restoration struct {
	*Store
	revision uint64   // of the key that holds the name
	made     []string // the streams to delete on a failure, the bucket first
}

// BeginRestore reserves a join's name, by creating its bucket with a placeholder for the settings. It fails if
// the server already has any of the join's streams.
func BeginRestore(ctx context.Context, js jetstream.JetStream, join *spec.Spec, bucket jetstream.StreamConfig) (*Restoration, error) {
	found, err := catalog.New(ctx, js, join, nil)
	if err != nil {
		return nil, err
	}
	s := New(found, provision.Inspect)
	taken := func(stream string) error {
		return fmt.Errorf("this server has stream %s of join %q, and nothing was changed: stop its workers and feeders, and run worker delete first", stream, join.Name)
	}
	for _, config := range provision.Configs(join) {
		if _, err := s.NATS.Stream(config.Name).Info(ctx); err == nil {
			return nil, taken(config.Name)
		} else if !errors.Is(err, natsx.ErrNoStream) {
			return nil, err
		}
	}
	r := &Restoration{Store: s}
	if err = r.Create(ctx, bucket); err == nil {
		r.revision, err = s.Bucket.AdvanceKey(ctx, names.SettingsKey, 0, []byte(joinbucket.Restoring))
	}
	if errors.Is(err, natsx.ErrConflict) || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil, taken(bucket.Name)
	} else if err != nil {
		return nil, r.Abandon(ctx, err)
	}
	return r, nil
}

// Load makes a stream of what write writes, which is in one of the server's formats for backups.
func (r *Restoration) Load(ctx context.Context, config jetstream.StreamConfig, write func(io.Writer) error) error {
	begun, err := r.NATS.Restore(ctx, config, write)
	if begun {
		r.made = append(r.made, config.Name)
	}
	if err != nil {
		return fmt.Errorf("restoring stream %s: %w", config.Name, r.explainRestore(err, config))
	}
	return nil
}

// Create makes an empty stream.
func (r *Restoration) Create(ctx context.Context, config jetstream.StreamConfig) error {
	err := r.NATS.CreateStream(ctx, config)
	if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
		r.made = append(r.made, config.Name)
	}
	if err != nil {
		return fmt.Errorf("stream %s: %w", config.Name, r.explainRestore(err, config))
	}
	return nil
}

func (r *Restoration) explainRestore(err error, config jetstream.StreamConfig) error {
	if natsx.IsRefusal(err, natsx.CodeNotClustered, natsx.CodeNoPlacement, natsx.CodeNoTier) {
		return fmt.Errorf("this server cannot hold it with replicas: %d, which --replicas changes: %w", config.Replicas, err)
	}
	return r.NATS.Explain(err)
}

// Finish stores the bucket's keys, and last the settings, which open the join to others.
func (r *Restoration) Finish(ctx context.Context, keys map[string][]byte) error {
	for key, value := range keys {
		if key == names.SettingsKey {
			continue
		}
		if _, err := r.Bucket.PutKey(ctx, key, value); err != nil {
			return err
		}
	}
	return r.Bucket.SwapKey(ctx, names.SettingsKey, r.revision, keys[names.SettingsKey])
}

// Abandon deletes the streams that have been restored so far. It returns cause, with a note on whether
// anything of the join is left.
func (r *Restoration) Abandon(ctx context.Context, cause error) error {
	for _, stream := range slices.Backward(r.made) {
		if err := r.NATS.Stream(stream).Delete(context.WithoutCancel(ctx)); err != nil {
			return fmt.Errorf("%w; half a join is left, which worker delete removes: %s", cause, err.Error())
		}
	}
	return fmt.Errorf("%w; nothing of the join is left on the server", cause)
}
