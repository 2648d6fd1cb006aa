package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
)

// provision reads the settings first, so that a file that disagrees with them
// creates and changes nothing.
func (s *Store) provision(ctx context.Context) ([]bucket.Origin, error) {
	stored, err := s.readSettings(ctx)
	switch {
	case isAbsent(err) && s.access == Inspect:
		return nil, fmt.Errorf("join %q does not exist on this server: worker run or feeder creates it", s.Spec.Name)
	case isAbsent(err):
		stored, err = s.create(ctx)
	}
	if err != nil {
		return nil, err
	}
	if err := s.Spec.CheckChange(stored.Spec); err != nil {
		return nil, err
	}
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
	s.changes, s.replicas = p.changes(), p.replicasOf(names.OutStream(s.Spec.Name))
	return stored.Origins, s.apply(ctx, p)
}

// ownConfigs returns the streams that belong to a join that exists.
func (s *Store) ownConfigs(origins []bucket.Origin) []jetstream.StreamConfig {
	configs := Configs(s.Spec)
	for _, made := range FromConfigs(s.Spec) {
		isOrigin := func(o bucket.Origin) bool { return o.Stream == made.Name }
		if names.IsFromStream(s.Spec.Name, made.Name) && slices.ContainsFunc(origins, isOrigin) {
			configs = append(configs, made)
		}
	}
	return configs
}

// ensure creates those of some streams that are missing.
func (s *Store) ensure(ctx context.Context, configs ...jetstream.StreamConfig) error {
	p, err := s.plan(ctx, min(s.access, Create), configs)
	if err != nil {
		return err
	}
	return s.apply(ctx, p)
}

// step takes a stream from the config that it has to the one that it is to have.
type step struct {
	have *jetstream.StreamConfig // nil if it is missing
	want jetstream.StreamConfig
	// differences from the file include those that want leaves out.
	differences []Change
}

func (st step) changes() bool {
	return st.have == nil || st.have.Replicas != st.want.Replicas || st.have.MaxBytes != st.want.MaxBytes ||
		st.have.MaxAge != st.want.MaxAge || AgeLimit(st.have) != AgeLimit(&st.want)
}

// plan works out what is to be done to some streams, and checks that the account has room for it.
func (s *Store) plan(ctx context.Context, access Access, configs []jetstream.StreamConfig) (*plan, error) {
	// The account comes first, so that a stream that another process is just
	// creating is not counted both as someone else's and as missing.
	account, err := s.account(ctx)
	if err != nil {
		return nil, err
	}
	replicas, err := s.replicasToMake(ctx)
	if err != nil {
		return nil, err
	}
	p := newPlan(s.Spec, replicas, account)
	for _, config := range configs {
		st, err := s.planStream(ctx, access, p, config)
		if err != nil {
			return nil, fmt.Errorf("stream %s: %w", config.Name, err)
		}
		p.steps = append(p.steps, st)
	}
	if err := p.check(); err != nil {
		return nil, &limitError{err, replicas}
	}
	return p, nil
}

func (s *Store) planStream(ctx context.Context, access Access, p *plan, want jetstream.StreamConfig) (step, error) {
	stream, err := s.stream(ctx, want.Name)
	switch {
	case errors.Is(err, ErrNoStream) && access < Create:
		return step{}, errors.New("it does not exist, and creating it is turned off: make it from what worker check --streams prints")
	case errors.Is(err, ErrNoStream):
		want.Replicas, want.MaxBytes, want.Metadata = p.replicas, p.byteLimit(nil, want), withEntry(want.Metadata, createdKey, "true")
		return step{want: want}, nil
	case err != nil:
		return step{}, s.Explain(err)
	}
	have := stream.CachedInfo().Config
	if needs := shortcomings(s.Spec.Name, have, want); len(needs) > 0 {
		return step{}, fmt.Errorf("it needs %s: worker check --streams prints the right config", strings.Join(needs, ", "))
	}
	if access < Update {
		return step{have: &have, want: have}, nil
	}
	want.Replicas = cmp.Or(want.Replicas, have.Replicas)
	want.MaxBytes = p.byteLimit(&have, want)
	return s.planUpdate(ctx, access, stream.CachedInfo(), want)
}

func (s *Store) apply(ctx context.Context, p *plan) error {
	for _, st := range p.steps {
		var err error
		switch {
		case st.have == nil:
			if _, err = s.JS.CreateStream(ctx, st.want); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
				err = errBusy
			}
		case st.changes():
			_, err = s.JS.UpdateStream(ctx, st.want)
		}
		if err == nil {
			continue
		}
		err = fmt.Errorf("stream %s: %w", st.want.Name, p.explain(s.Explain(err)))
		if isRefusal(err, codeNotClustered, codeNoPlacement, codeNoTier, codeTooManyStreams, codeCannotReserve) {
			return &limitError{err, p.replicas}
		}
		return err
	}
	return nil
}
