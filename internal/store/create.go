package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// errBusy is transient: the next try finds what the other process has done.
var errBusy = fmt.Errorf("another process is creating the join: %w", nats.ErrTimeout)

// create makes a join, or finds that another process has.
func (s *Store) create(ctx context.Context) (*bucket.Settings, error) {
	if _, err := spec.WithDescriptors(s.Spec, nil); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkCreate(), s.checkCycle(ctx)); err != nil {
		return nil, err
	}
	return s.createReplicated(ctx)
}

// createOrUndo stores the settings last: until then no one uses the streams, so a failure can be undone.
func (s *Store) createOrUndo(ctx context.Context) (*bucket.Settings, error) {
	origins, err := s.createStreams(ctx)
	if err == nil && s.access >= Create {
		err = s.checkAllStand(ctx)
	}
	if err == nil {
		stored, err := s.storeSettings(ctx, origins)
		if err == nil && s.access >= Create {
			s.dropLogs(ctx, stored.Spec.Shards)
		}
		return stored, err
	}
	if IsTransient(err) || ctx.Err() != nil || s.access < Create {
		return nil, err // the next try goes on from here
	}
	switch undone := s.undo(ctx); {
	case errors.Is(undone, errCompleted):
		return s.readSettings(ctx)
	case errors.Is(undone, errBusy):
		return nil, undone
	case undone != nil:
		return nil, fmt.Errorf("%w; %s", err, undone.Error()) // not wrapped, lest it make the whole look transient
	}
	return nil, err
}

func (s *Store) createStreams(ctx context.Context) ([]bucket.Origin, error) {
	own := Configs(s.Spec)
	from, err := s.unheld(ctx)
	if err != nil {
		return nil, err
	}
	p, err := s.plan(ctx, min(s.access, Create), slices.Concat(own, from))
	if err != nil {
		return nil, err
	}
	if err := s.checkOwnReaders(p); err != nil {
		return nil, err
	}
	// Finding the origins may show the file to be wrong, so it comes first if it can.
	if len(from) > 0 {
		if err := s.apply(ctx, p); err != nil {
			return nil, err
		}
	}
	origins, err := s.findOrigins(ctx)
	if err == nil {
		err = s.checkSourceReaders(ctx, p, origins)
	}
	if err == nil && len(from) == 0 {
		err = s.apply(ctx, p)
	}
	return origins, err
}

// checkAllStand makes sure that the join's streams exist at one time. Another process
// that undoes its own try may have deleted one, and so made room for the next.
func (s *Store) checkAllStand(ctx context.Context) error {
	before, err := s.undoRevision(ctx)
	if err != nil {
		return err
	}
	for _, config := range Configs(s.Spec) {
		if _, err := s.stream(ctx, config.Name); errors.Is(err, ErrNoStream) {
			return errBusy
		} else if err != nil {
			return s.Explain(err)
		}
	}
	after, err := s.undoRevision(ctx)
	if err == nil && after != before {
		return errBusy
	}
	return err
}

// unheld returns the streams that from.create has to make.
func (s *Store) unheld(ctx context.Context) (configs []jetstream.StreamConfig, _ error) {
	for _, config := range FromConfigs(s.Spec) {
		held := false
		for _, subject := range config.Subjects {
			holders, err := s.StreamNames(ctx, jetstream.WithStreamListSubject(subject))
			if err != nil {
				return nil, err
			}
			held = held || len(holders) > 0
		}
		if held {
			continue
		}
		if _, err := s.Info(ctx, config.Name); errors.Is(err, ErrNoStream) {
			configs = append(configs, config)
		} else if err != nil {
			return nil, err
		}
	}
	return configs, nil
}

// dropLogs deletes the logs that were made for more shards than the join came to
// have, when another file's settings got there first.
func (s *Store) dropLogs(ctx context.Context, shards int) {
	for shard := shards; shard < s.Spec.Shards; shard++ {
		info, err := s.Info(ctx, names.InStream(s.Spec.Name, shard))
		if err == nil && isCreated(info) && isUnused(info) && s.DeleteStream(ctx, info.Config.Name) != nil {
			return // worker delete finds them
		}
	}
}
