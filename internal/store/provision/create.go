package provision

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// creation is the making of a join that has no stored settings yet.
type creation struct{ *Streams }

// errBusy says that another process is creating the join or undoing that. It is transient: the next
// try finds what that process has done.
var errBusy = fmt.Errorf("another process is creating the join: %w", nats.ErrTimeout)

// create makes a join, or finds that another process has.
func (s creation) create(ctx context.Context) (*bucket.Settings, error) {
	if _, err := spec.WithDescriptors(s.join.Spec, nil); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkCreate(), s.join.CheckCycle(ctx)); err != nil {
		return nil, err
	}
	return s.createReplicated(ctx)
}

// createOrUndo stores the settings last: until then no one uses the streams, so a failure can be undone.
func (s creation) createOrUndo(ctx context.Context) (*bucket.Settings, error) {
	origins, err := s.createStreams(ctx)
	if err == nil && s.access >= Create {
		err = s.checkAllExist(ctx)
	}
	if err == nil {
		stored, err := s.storeSettings(ctx, origins)
		if err == nil && s.access >= Create {
			s.dropLogs(ctx, stored.Spec.Shards)
		}
		return stored, err
	}
	if natsx.IsTransient(err) || ctx.Err() != nil || s.access < Create {
		return nil, err // the next try goes on from here
	}
	switch undone := s.undo(ctx); {
	case errors.Is(undone, errCompleted):
		return s.join.Bucket.Settings(ctx)
	case errors.Is(undone, errBusy):
		return nil, undone
	case undone != nil:
		return nil, fmt.Errorf("%w; %s", err, undone.Error()) // not wrapped, lest it make the whole look transient
	}
	return nil, err
}

func (s creation) createStreams(ctx context.Context) ([]bucket.Origin, error) {
	own := Configs(s.join.Spec)
	from, err := s.missingFromStreams(ctx)
	if err != nil {
		return nil, err
	}
	p, err := s.plan(ctx, min(s.access, Create), slices.Concat(own, from))
	if problems, lacks := errors.AsType[Problems](err); lacks {
		_, err := s.findOrigins(ctx)
		return nil, problems.With(err)
	} else if err != nil {
		return nil, err
	}
	if err := s.checkLogConsumers(p); err != nil {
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
		err = s.checkSourceConsumers(ctx, p, origins)
	}
	if err == nil && len(from) == 0 {
		err = s.apply(ctx, p)
	}
	return origins, err
}

// checkAllExist makes sure that all the join's streams exist at the same moment. Another process that is
// undoing its own failed attempt may have deleted one stream, and so freed the room in which this process
// created the next.
func (s creation) checkAllExist(ctx context.Context) error {
	before, err := s.undoRevision(ctx)
	if err != nil {
		return err
	}
	for _, config := range Configs(s.join.Spec) {
		if _, err := s.join.NATS.Stream(config.Name).Peek(ctx); errors.Is(err, natsx.ErrNoStream) {
			return errBusy
		} else if err != nil {
			return err
		}
	}
	after, err := s.undoRevision(ctx)
	if err == nil && after != before {
		return errBusy
	}
	return err
}

// missingFromStreams returns the streams that from.create has to make.
func (s creation) missingFromStreams(ctx context.Context) (configs []jetstream.StreamConfig, _ error) {
	for _, config := range FromConfigs(s.join.Spec) {
		held := false
		for _, subject := range config.Subjects {
			holders, err := s.join.NATS.StreamNames(ctx, jetstream.WithStreamListSubject(subject))
			if err != nil {
				return nil, err
			}
			held = held || len(holders) > 0
		}
		if held {
			continue
		}
		if _, err := s.join.NATS.Stream(config.Name).Info(ctx); errors.Is(err, natsx.ErrNoStream) {
			configs = append(configs, config)
		} else if err != nil {
			return nil, err
		}
	}
	return configs, nil
}

// dropLogs deletes the unused logs that this process created for shards which the join does not have. That
// happens when another process, whose file has fewer shards, stored its settings first.
func (s creation) dropLogs(ctx context.Context, shards int) {
	for shard := shards; shard < s.join.Topology().Count(); shard++ {
		info, err := s.join.NATS.Stream(s.join.Topology().Log(shard)).Info(ctx)
		if err == nil && isCreated(info) && isUnused(info) && s.join.NATS.Stream(info.Config.Name).Delete(ctx) != nil {
			return // worker delete finds them
		}
	}
}

// checkCreate refuses a from.create whose stream would keep another join from making its own.
func (s creation) checkCreate() error {
	for i, input := range spec.Inputs(s.join.Spec) {
		if join, isOutput := names.OutputOf(input.From.Subject); isOutput && input.From.Create {
			return &spec.Error{Problem: fmt.Sprintf("%s.from.create would take the subject %s from join %s, which could then store nothing: "+
				"write from: {join: %[3]s}, or remove create", spec.InputPath(s.join.Spec, i), input.From.Subject, join)}
		}
	}
	return nil
}

// storeSettings stores this file's settings, unless another process has stored settings first. It returns
// whichever settings are stored.
func (s creation) storeSettings(ctx context.Context, origins []bucket.Origin) (*bucket.Settings, error) {
	created := &bucket.Settings{Version: version.Newest, Spec: s.join.Spec, Origins: origins, Growths: s.join.Growths, Created: time.Now().UTC()}
	data, err := json.Marshal(created)
	if err != nil {
		return nil, err
	}
	if err = s.join.Bucket.SwapKey(ctx, names.SettingsKey, 0, data); !errors.Is(err, natsx.ErrConflict) {
		return created, err
	}
	winner, err := s.join.Bucket.Settings(ctx)
	if natsx.IsAbsent(err) {
		err = errBusy
	}
	return winner, err
}
