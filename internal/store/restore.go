package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// restoring stands in for the settings until a restore is whole. No release takes it
// for settings, so none works on half a join, however the restore ends.
const restoring = `{"restoring":true}`

// restoringError has the join's name. It is transient, so that a worker waits.
type restoringError string

func (e restoringError) Error() string {
	return fmt.Sprintf("join %q is being restored: if that was cut off, run worker delete and restore it again", string(e))
}

func (restoringError) Unwrap() []error { return []error{nats.ErrTimeout, ErrNoJoin} }

// LastingKeys returns the values in the join's bucket, but for those that speak of running processes.
func (s *Store) LastingKeys(ctx context.Context) (map[string][]byte, error) {
	name := s.Spec.Name
	info, err := s.Info(ctx, names.KVStream(name), jetstream.WithSubjectFilter(">"))
	if err != nil {
		return nil, err
	}
	values := map[string][]byte{}
	for subject := range info.State.Subjects {
		key := strings.TrimPrefix(subject, names.KVSubject(name, ""))
		if key == names.UndoKey || strings.HasPrefix(key, names.MemberKey("")) || strings.HasPrefix(key, names.LeaseKey("")) {
			continue
		}
		if e, err := s.Key(ctx, key); err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		} else if len(e.Data) > 0 {
			values[key] = e.Data
		}
	}
	return values, nil
}

// Restoration is a join that is being put back. No one else can open it before Finish.
type Restoration struct {
	*Store
	revision uint64   // of the key that holds the name
	made     []string // the streams to delete on a failure, the bucket first
}

// BeginRestore takes a join's name on a server that has nothing of that join.
func BeginRestore(ctx context.Context, js jetstream.JetStream, join *spec.Spec, bucket jetstream.StreamConfig) (*Restoration, error) {
	s, err := byName(ctx, js, join.Name)
	if err != nil {
		return nil, err
	}
	s.Spec = join
	taken := func(stream string) error {
		return fmt.Errorf("this server has stream %s of join %q, and nothing was changed: stop its workers and feeders, and run worker delete first", stream, join.Name)
	}
	for _, config := range Configs(join) {
		if _, err := s.Info(ctx, config.Name); err == nil {
			return nil, taken(config.Name)
		} else if !errors.Is(err, ErrNoStream) {
			return nil, err
		}
	}
	r := &Restoration{Store: s}
	if err = r.Create(ctx, bucket); err == nil {
		r.revision, err = s.putKey(ctx, names.SettingsKey, []byte(restoring), jetstream.WithExpectLastSequencePerSubject(0))
	}
	if errors.Is(err, ErrConflict) || errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return nil, taken(bucket.Name)
	} else if err != nil {
		return nil, r.Abandon(ctx, err)
	}
	return r, nil
}

// Create makes an empty stream.
func (r *Restoration) Create(ctx context.Context, config jetstream.StreamConfig) error {
	_, err := r.JS.CreateStream(ctx, config)
	if _, refused := errors.AsType[*jetstream.APIError](err); !refused {
		r.made = append(r.made, config.Name)
	}
	if err != nil {
		return fmt.Errorf("stream %s: %w", config.Name, r.explainRestore(err, config))
	}
	return nil
}

func (r *Restoration) explainRestore(err error, config jetstream.StreamConfig) error {
	if isRefusal(err, codeNotClustered, codeNoPlacement, codeNoTier) {
		return fmt.Errorf("this server cannot hold it with replicas: %d, which --replicas changes: %w", config.Replicas, err)
	}
	return r.Explain(err)
}

// IsUnplaced reports whether an error says that the cluster has no servers that suit a stream.
func IsUnplaced(err error) bool { return isRefusal(err, codeNoPlacement) }

// Finish stores the bucket's keys, and last the settings, which open the join to others.
func (r *Restoration) Finish(ctx context.Context, keys map[string][]byte) error {
	for key, value := range keys {
		if key == names.SettingsKey {
			continue
		}
		if _, err := r.PutKey(ctx, key, value); err != nil {
			return err
		}
	}
	return r.SwapKey(ctx, names.SettingsKey, r.revision, keys[names.SettingsKey])
}

// Abandon deletes what has been restored, and adds to the cause how that went.
func (r *Restoration) Abandon(ctx context.Context, cause error) error {
	for _, stream := range slices.Backward(r.made) {
		if err := r.DeleteStream(context.WithoutCancel(ctx), stream); err != nil {
			return fmt.Errorf("%w; half a join is left, which worker delete removes: %s", cause, err.Error())
		}
	}
	return fmt.Errorf("%w; nothing of the join is left on the server", cause)
}
