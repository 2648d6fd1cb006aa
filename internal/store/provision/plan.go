package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// Ensure creates those of some streams that are missing.
func (s *Streams) Ensure(ctx context.Context, configs ...jetstream.StreamConfig) error {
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
	// differences lists how the stream differs from the join file, including differences that this step does
	// not apply.
	differences []Change
}

func (st step) changes() bool {
	return st.have == nil || st.have.Replicas != st.want.Replicas || st.have.MaxBytes != st.want.MaxBytes ||
		st.have.MaxAge != st.want.MaxAge || output.AgeLimit(st.have) != output.AgeLimit(&st.want)
}

// plan works out what is to be done to some streams, and checks that the account has room for it.
func (s *Streams) plan(ctx context.Context, access Access, configs []jetstream.StreamConfig) (*plan, error) {
	// The account comes first, so that a stream that another process is just
	// creating is not counted both as someone else's and as missing.
	account, err := s.join.NATS.Account(ctx)
	if err != nil {
		return nil, err
	}
	replicas, err := s.replicasToMake(ctx)
	if err != nil {
		return nil, err
	}
	p := newPlan(s.join.Spec, replicas, account)
	var missing notCreated
	for _, config := range configs {
		st, err := s.planStream(ctx, access, p, config)
		if err != nil {
			return nil, fmt.Errorf("stream %s: %w", config.Name, err)
		}
		if p.steps = append(p.steps, st); st.have == nil {
			missing = append(missing, config.Name)
		}
	}
	if len(missing) > 0 && access < Create {
		return nil, Problems{missing}
	}
	if err := p.check(); err != nil {
		return nil, &limitError{err, replicas}
	}
	return p, nil
}

func (s *Streams) planStream(ctx context.Context, access Access, p *plan, want jetstream.StreamConfig) (step, error) {
	info, err := s.join.NATS.Stream(want.Name).Peek(ctx)
	switch {
	case errors.Is(err, natsx.ErrNoStream):
		want.Replicas, want.MaxBytes, want.Metadata = p.replicas, p.byteLimit(nil, want), output.WithMetadata(want.Metadata, createdKey, "true")
		return step{want: want}, nil
	case err != nil:
		return step{}, err
	}
	have := info.Config
	if needs := shortcomings(s.join.Spec.Name, have, want); len(needs) > 0 {
		return step{}, fmt.Errorf("it needs %s: worker check --streams prints the right config", strings.Join(needs, ", "))
	}
	if access < Update {
		return step{have: &have, want: have}, nil
	}
	want.Replicas = cmp.Or(want.Replicas, have.Replicas)
	want.MaxBytes = p.byteLimit(&have, want)
	return s.planUpdate(ctx, access, info, want)
}

func (s *Streams) apply(ctx context.Context, p *plan) error {
	for _, st := range p.steps {
		var err error
		switch {
		case st.have == nil:
			if err = s.join.NATS.CreateStream(ctx, st.want); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
				err = errBusy
			}
		case st.changes():
			err = s.join.NATS.UpdateStream(ctx, st.want)
		}
		if err == nil {
			continue
		}
		err = fmt.Errorf("stream %s: %w", st.want.Name, p.explain(s.join.NATS.Explain(err)))
		if natsx.IsRefusal(err, natsx.CodeNotClustered, natsx.CodeNoPlacement, natsx.CodeNoTier, natsx.CodeTooManyStreams, natsx.CodeCannotReserve) {
			return &limitError{err, p.replicas}
		}
		return err
	}
	return nil
}
