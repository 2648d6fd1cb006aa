// Package provision creates a join's streams and settings, and keeps the streams in line with the join file.
package provision

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// Access is what a process may do to JetStream.
type Access int

// Each kind of access includes the ones before it.
const (
	// Inspect changes nothing, and needs only the join's settings to exist.
	Inspect Access = iota
	// Check needs every stream to exist, and stores the settings if they are missing.
	Check
	// Create creates what is missing.
	Create
	// Update also brings replicas, max_bytes and output.max_age in line with the file,
	// where that deletes nothing.
	Update
	// shorten also sets an output.max_age that deletes rows.
	shorten
)

// Streams is the streams that belong to a join, as things to create and to change.
type Streams struct {
	join   *catalog.Join
	output *output.Stream
	access Access

	// changes are the differences between the streams and the join file that Open found.
	changes []Change
	// unreplicated is why the join that this process created did not get three replicas.
	unreplicated error
}

// New returns a join's streams, and asks the server nothing.
func New(join *catalog.Join, output *output.Stream, access Access) *Streams {
	return &Streams{join: join, output: output, access: access}
}

// Open brings the join's streams as far into line with its file as the access allows, and
// fills in the join's Origins. If the file disagrees with the stored settings, the error is a [*spec.Error].
func (s *Streams) Open(ctx context.Context) (err error) {
	s.join.Origins, err = s.provision(ctx)
	if s.join.Working = s.access > Inspect; err == nil && s.join.Working {
		err = s.checkNamedStreams(ctx)
	}
	return err
}

// Report logs what Open has changed, and what it would not change.
func (s *Streams) Report(logger *slog.Logger) {
	s.logChanges(logger)
	s.logUnreplicated(logger)
}

// MayCreate reports whether the access allows streams to be created.
func (s *Streams) MayCreate() bool { return s.access >= Create }

// Repair creates again whatever has been deleted, if the access allows. It changes
// no stream that is there: another worker may have a newer file.
func (s *Streams) Repair(ctx context.Context) error {
	join := s.join.Sibling(s.join.Spec) // provisioning writes to a Join, and other goroutines read s.join
	join.Growths = s.join.Growths
	_, err := New(join, output.New(join, false), min(s.access, Create)).provision(ctx)
	return err
}

// provision reads the settings first, so that a file that disagrees with them
// creates and changes nothing.
func (s *Streams) provision(ctx context.Context) ([]bucket.Origin, error) {
	stored, err := s.join.Bucket.Settings(ctx)
	switch {
	case natsx.IsAbsent(err) && s.access == Inspect:
		return nil, fmt.Errorf("join %q does not exist on this server: worker run or feeder creates it", s.join.Spec.Name)
	case natsx.IsAbsent(err):
		stored, err = creation{s}.create(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := s.join.Spec.CheckChange(stored.Spec); err != nil {
		return nil, err
	}
	s.join.UseStoredShards(stored)
	if err := s.shareDescriptors(ctx, stored); err != nil {
		return nil, err
	}
	if s.access == Inspect {
		return stored.Origins, nil
	}
	if _, err := s.undoRevision(ctx); err != nil {
		return nil, err
	}
	p, err := s.plan(ctx, s.access, s.ownConfigs(stored.Origins))
	if err != nil {
		return nil, err
	}
	s.changes, s.join.Replicas = p.changes(), p.replicasOf(names.OutStream(s.join.Spec.Name))
	return stored.Origins, s.apply(ctx, p)
}

// ownConfigs returns the streams that belong to a join that exists.
func (s *Streams) ownConfigs(origins []bucket.Origin) []jetstream.StreamConfig {
	configs := withFirstSequences(s.join.Topology(), Configs(s.join.Spec))
	for _, made := range FromConfigs(s.join.Spec) {
		isOrigin := func(o bucket.Origin) bool { return o.Stream == made.Name }
		if names.IsFromStream(s.join.Spec.Name, made.Name) && slices.ContainsFunc(origins, isOrigin) {
			configs = append(configs, made)
		}
	}
	return configs
}

// InputStreams names the shards' logs, in order, and then the streams that from.create made.
func (s *Streams) InputStreams() (streams []string) {
	for _, config := range s.ownConfigs(s.join.Origins) {
		if names.IsInStream(s.join.Spec.Name, config.Name) || names.IsFromStream(s.join.Spec.Name, config.Name) {
			streams = append(streams, config.Name)
		}
	}
	return streams
}
