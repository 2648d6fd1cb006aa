package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/names"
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
	configs := Configs(s.Spec)
	for _, made := range FromConfigs(s.Spec) {
		isOrigin := func(o bucket.Origin) bool { return o.Stream == made.Name }
		if names.IsFromStream(s.Spec.Name, made.Name) && slices.ContainsFunc(stored.Origins, isOrigin) {
			configs = append(configs, made)
		}
	}
	p, err := s.plan(ctx, s.access, configs)
	if err != nil {
		return nil, err
	}
	return stored.Origins, s.apply(ctx, p)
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
}

func (st step) changes() bool {
	return st.have == nil || st.have.Replicas != st.want.Replicas || st.have.MaxBytes != st.want.MaxBytes || st.have.MaxAge != st.want.MaxAge
}

// plan works out what is to be done to some streams, and checks that the account has room for it.
func (s *Store) plan(ctx context.Context, access Access, configs []jetstream.StreamConfig) (*plan, error) {
	// The account comes first, so that a stream that another process is just
	// creating is not counted both as someone else's and as missing.
	account, err := s.account(ctx)
	if err != nil {
		return nil, err
	}
	p := newPlan(s.Spec, account)
	for _, config := range configs {
		st, err := s.planStream(ctx, access, p, config)
		if err != nil {
			return nil, fmt.Errorf("stream %s: %w", config.Name, err)
		}
		p.steps = append(p.steps, st)
	}
	return p, p.check()
}

func (s *Store) planStream(ctx context.Context, access Access, p *plan, want jetstream.StreamConfig) (step, error) {
	stream, err := s.stream(ctx, want.Name)
	switch {
	case errors.Is(err, ErrNoStream) && access < Create:
		return step{}, errors.New("it does not exist, and creating it is turned off: make it from what worker check --streams prints")
	case errors.Is(err, ErrNoStream):
		want.MaxBytes, want.Metadata = p.byteLimit(nil, want), map[string]string{createdKey: "true"}
		return step{nil, want}, nil
	case err != nil:
		return step{}, s.Explain(err)
	}
	have := stream.CachedInfo().Config
	if needs := shortcomings(have, want); len(needs) > 0 {
		return step{}, fmt.Errorf("it needs %s: worker check --streams prints the right config", strings.Join(needs, ", "))
	}
	st := step{&have, have}
	if access < Update {
		return st, nil
	}
	st.want.Replicas, st.want.MaxBytes, st.want.MaxAge = want.Replicas, p.byteLimit(&have, want), want.MaxAge
	if want.MaxAge > 0 {
		st.want.Duplicates = min(have.Duplicates, want.MaxAge)
	}
	// Lowering the limit below what is stored would make the server delete the oldest.
	if held, limit := stream.CachedInfo().State.Bytes, st.want.MaxBytes; st.changes() && limit > 0 && held > uint64(limit) {
		return step{}, fmt.Errorf("it holds %d bytes, more than max_bytes of %d: raise max_bytes, or lower keep or output.max_age first", held, limit)
	}
	return st, nil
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
		if err != nil {
			return fmt.Errorf("stream %s: %w", st.want.Name, p.explain(s.Explain(err)))
		}
	}
	return nil
}
