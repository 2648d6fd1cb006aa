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

// provision makes sure of the bucket and the settings in it first, so that a
// file that disagrees with them creates and changes nothing.
func (s *Store) provision(ctx context.Context) ([]bucket.Origin, error) {
	configs := Configs(s.Spec)
	stored, err := s.readSettings(ctx)
	missing := errors.Is(err, ErrNotFound) || errors.Is(err, jetstream.ErrStreamNotFound)
	switch {
	case missing && s.access == Inspect:
		return nil, fmt.Errorf("join %q does not exist on this server: worker run or feeder creates it", s.Spec.Name)
	case missing:
		stored, err = s.createSettings(ctx, configs)
	}
	if err != nil {
		return nil, err
	}
	if err := s.Spec.CheckChange(stored.Spec); err != nil {
		return nil, err
	}
	if s.access == Inspect {
		return stored.Origins, nil
	}
	for _, made := range FromConfigs(s.Spec) {
		isOrigin := func(o bucket.Origin) bool { return o.Stream == made.Name }
		if names.IsFromStream(s.Spec.Name, made.Name) && slices.ContainsFunc(stored.Origins, isOrigin) {
			configs = append(configs, made)
		}
	}
	return stored.Origins, s.ensure(ctx, configs...)
}

func (s *Store) ensure(ctx context.Context, configs ...jetstream.StreamConfig) error {
	for _, want := range configs {
		if err := s.ensureStream(ctx, want); err != nil {
			return fmt.Errorf("stream %s: %w", want.Name, err)
		}
	}
	return nil
}

func (s *Store) ensureStream(ctx context.Context, want jetstream.StreamConfig) error {
	stream, err := s.stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if s.access < Create {
			return errors.New("it does not exist, and creating it is turned off: make it from what worker check --streams prints")
		}
		if stream, err = s.JS.CreateStream(ctx, want); errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			stream, err = s.stream(ctx, want.Name) // someone else was quicker
		}
	}
	if err != nil {
		return s.Explain(err)
	}

	have := stream.CachedInfo().Config
	if needs := shortcomings(have, want); len(needs) > 0 {
		return fmt.Errorf("it needs %s: worker check --streams prints the right config", strings.Join(needs, ", "))
	}
	if s.access < Update || have.Replicas == want.Replicas && have.MaxBytes == want.MaxBytes && have.MaxAge == want.MaxAge {
		return nil
	}
	have.Replicas, have.MaxBytes, have.MaxAge = want.Replicas, want.MaxBytes, want.MaxAge
	if have.MaxAge > 0 {
		have.Duplicates = min(have.Duplicates, have.MaxAge)
	}
	// Lowering the limit below what is stored would make the server delete the oldest.
	if held := stream.CachedInfo().State.Bytes; want.MaxBytes > 0 && held > uint64(want.MaxBytes) {
		return fmt.Errorf("it holds %d bytes, more than max_bytes of %d: raise max_bytes, or lower keep or output.max_age first", held, want.MaxBytes)
	}
	_, err = s.JS.UpdateStream(ctx, have)
	return s.Explain(err)
}

// shortcomings lists the settings in which a stream would break a guarantee.
func shortcomings(have, want jetstream.StreamConfig) (needs []string) {
	need := func(met bool, setting string) {
		if !met {
			needs = append(needs, setting)
		}
	}
	for _, subject := range want.Subjects {
		need(slices.Contains(have.Subjects, subject), "the subject "+subject)
	}
	need(have.Retention == want.Retention, "limits retention")
	need(have.Discard == want.Discard || have.MaxBytes <= 0 && have.MaxMsgs <= 0, "discard: new")
	need(have.MaxAge == 0 || want.MaxAge > 0, "no max_age")
	need(have.MaxMsgsPerSubject <= 0 || want.MaxMsgsPerSubject > 0, "no max_msgs_per_subject")
	need(have.MaxMsgSize <= 0, "no max_msg_size")
	need(have.AllowAtomicPublish || !want.AllowAtomicPublish, "allow_atomic")
	need(have.AllowRollup || !want.AllowRollup, "allow_rollup_hdrs")
	need(have.AllowMsgTTL || !want.AllowMsgTTL, "allow_msg_ttl")
	need(have.AllowDirect || !want.AllowDirect, "allow_direct")
	return needs
}
