package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// If creating a join fails, its streams are deleted again. That is called undoing, and it must
// not delete the streams of a join that another process has meanwhile finished creating.
//
// So before each deletion, a process that undoes writes the undo key in the join's bucket, and
// then checks that there are no settings. A process that opens a join first reads or writes the
// settings, and then checks that nobody holds the undo key. One of the two always sees the other.

const (
	// createdKey is in the metadata of each stream that jetjoin created, and not in a stream that the user
	// made.
	createdKey = "jetjoin.created"
	// undoLease is how long the undo key holds after it was last written.
	undoLease = 3*natsx.RequestTimeout + natsx.DeleteTimeout
)

var errCompleted = errors.New("another process has created the join")

func isCreated(info *jetstream.StreamInfo) bool { return info.Config.Metadata[createdKey] != "" }
func isUnused(info *jetstream.StreamInfo) bool {
	return info.State.LastSeq == 0 && info.State.Consumers == 0
}

// undo deletes the streams that were created for a join that has no settings, by
// whichever process. Its error names those that stay.
func (s creation) undo(ctx context.Context) error {
	streams, kept, err := s.leftovers(ctx)
	if err != nil {
		return fmt.Errorf("some of the join's streams may be left, which worker delete removes: %w", err)
	}
	if _, err := s.join.Bucket.Settings(ctx); err == nil {
		return errCompleted
	}
	if streams, err = s.deleteAll(ctx, streams); err != nil {
		return fmt.Errorf("%s could not be deleted, which worker delete does: %w", strings.Join(streams, ", "), err)
	}
	if len(kept) > 0 {
		return fmt.Errorf("not deleted, because they may be in use: %s", strings.Join(kept, ", "))
	}
	return nil
}

// leftovers returns the streams to delete, with the bucket last, and those to keep.
func (s creation) leftovers(ctx context.Context) (streams, kept []string, _ error) {
	own := Configs(s.join.Spec)
	worked := false // by an earlier run, whose settings have been lost
	for i, config := range slices.Concat(own, FromConfigs(s.join.Spec)) {
		info, err := s.join.NATS.Stream(config.Name).Info(ctx)
		if errors.Is(err, natsx.ErrNoStream) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		free := config.Name == names.KVStream(s.join.Spec.Name) || isUnused(info)
		if i < len(own) {
			worked = worked || !free
		} else if free {
			reader, err := s.join.OtherReader(ctx, config.Name)
			free = err == nil && reader == "" && names.IsFromStream(s.join.Spec.Name, config.Name)
		}
		if isCreated(info) && free {
			streams = append(streams, config.Name)
		} else if isCreated(info) {
			kept = append(kept, config.Name)
		}
	}
	if worked {
		return nil, append(streams, kept...), nil
	}
	slices.Reverse(streams)
	return streams, kept, nil
}

// deleteAll deletes streams while it holds the undo key, and returns those that are left.
func (s creation) deleteAll(ctx context.Context, streams []string) (left []string, err error) {
	if len(streams) == 0 {
		return nil, nil
	}
	// Another's undo may have taken the bucket while this process was still creating.
	kv := Configs(s.join.Spec)[0]
	if _, err := s.join.NATS.Stream(kv.Name).Info(ctx); errors.Is(err, natsx.ErrNoStream) {
		if err := s.Ensure(ctx, kv); err != nil {
			return streams, err
		}
		streams = append(slices.DeleteFunc(streams, func(name string) bool { return name == kv.Name }), kv.Name)
	}
	revision, err := s.undoRevision(ctx)
	for err == nil && len(streams) > 0 {
		if revision, err = s.holdUndo(ctx, revision); err == nil {
			if err = s.join.NATS.Stream(streams[0]).Delete(ctx); err == nil {
				streams = streams[1:]
			}
		}
	}
	if revision > 0 && !errors.Is(err, errBusy) {
		_ = s.join.Bucket.SwapKey(ctx, names.UndoKey, revision, nil) // else the bucket is gone, or the lease runs out
	}
	if natsx.IsTransient(err) || errors.Is(err, natsx.ErrNoStream) { // as when another's undo has just deleted the bucket
		err = errBusy
	}
	return streams, err
}

// holdUndo takes or renews the undo key, and then makes sure that there is no join.
func (s creation) holdUndo(ctx context.Context, previous uint64) (uint64, error) {
	revision, err := s.join.Bucket.AdvanceKey(ctx, names.UndoKey, previous, []byte("{}"))
	if errors.Is(err, natsx.ErrConflict) {
		return 0, errBusy
	} else if err != nil {
		return 0, err
	}
	switch _, err = s.join.Bucket.Key(ctx, names.SettingsKey); {
	case err == nil:
		return revision, errCompleted
	case errors.Is(err, natsx.ErrNotFound):
		return revision, nil
	}
	return revision, err
}

// undoRevision returns the revision of the undo key, or errBusy if someone holds it
// or has just deleted the bucket.
func (s *Streams) undoRevision(ctx context.Context) (uint64, error) {
	e, err := s.join.Bucket.Key(ctx, names.UndoKey)
	if err == nil && len(e.Data) > 0 {
		var info *jetstream.StreamInfo
		if info, err = s.join.NATS.Stream(names.KVStream(s.join.Spec.Name)).Info(ctx); err == nil && info.TimeStamp.Sub(e.Stamp) < undoLease {
			return 0, errBusy
		}
	}
	switch {
	case errors.Is(err, natsx.ErrNoStream):
		return 0, errBusy
	case errors.Is(err, natsx.ErrNotFound):
		return 0, nil
	}
	return e.Seq, err
}
