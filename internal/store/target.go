package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/engine/subject"
	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// Target is the user's streams that hold output.subject. Mostly there is one.
type Target struct {
	store    *Store
	Template *subject.Template
	// prefixed says that a bucket's subjects go under the API's prefix: see [Store.putKey].
	prefixed bool
	mailbox  mailbox
}

// Target returns where rows go by a value of output.subject. It is for one goroutine.
func (s *Store) Target(outputSubject string) (*Target, error) {
	template, err := subject.Parse(outputSubject)
	if err != nil {
		return nil, fmt.Errorf("output.subject: %w", err)
	}
	return &Target{store: s, Template: template, prefixed: template.Bucket() != "" && s.JS.Options().Domain != ""}, nil
}

// TargetStream is a stream that holds some or all of output.subject. Its Seq is its last.
type TargetStream struct {
	forwarding.Target
	// Forgets says how it may drop a row soon after storing it, if it may.
	Forgets string
	Window  time.Duration // for duplicates
}

// Find looks up the streams. It fails if there is none, or one that cannot serve.
func (t *Target) Find(ctx context.Context) ([]TargetStream, error) { return t.streams(ctx, false) }

// Streams is [Target.Find], after making a stream if the file and the access say so.
func (t *Target) Streams(ctx context.Context) ([]TargetStream, error) {
	return t.streams(ctx, t.store.Spec.Output.Create && t.store.access >= Create)
}

func (t *Target) streams(ctx context.Context, create bool) ([]TargetStream, error) {
	s, filter := t.store, t.Template.Filter()
	if t.Template.Reaches(s.apiPrefix() + ">") {
		return nil, fmt.Errorf("output.subject could reach the JetStream API at %s>: name a subject of your own", s.apiPrefix())
	}
	holders, err := t.holders(ctx)
	if err == nil && create {
		holders, err = t.provide(ctx, holders)
	}
	switch {
	case err != nil:
		return nil, err
	case len(holders) > 0:
	case s.Spec.Output.Create:
		return nil, fmt.Errorf("no stream holds %s, which is output.subject: make it from what worker check --streams prints, or start a worker without --no-create", filter)
	case t.Template.Bucket() != "":
		return nil, fmt.Errorf(`there is no bucket %s for output.subject: create it, or add "create: true" under output`, t.Template.Bucket())
	default:
		return nil, fmt.Errorf(`no stream holds %s, which is output.subject: create one, or add "create: true" under output`, filter)
	}
	streams := make([]TargetStream, len(holders))
	for i, info := range holders {
		if streams[i], err = t.describe(info); err != nil {
			return nil, err
		}
	}
	return streams, nil
}

func (t *Target) holders(ctx context.Context) (holders []*jetstream.StreamInfo, _ error) {
	streams, err := t.store.StreamNames(ctx, jetstream.WithStreamListSubject(t.Template.Filter()))
	slices.Sort(streams)
	for _, name := range streams {
		info, err := t.store.Info(ctx, name)
		if err != nil && !errors.Is(err, ErrNoStream) {
			return nil, err
		}
		if err == nil && slices.ContainsFunc(info.Config.Subjects, t.Template.Reaches) {
			holders = append(holders, info)
		}
	}
	return holders, err
}

func (t *Target) describe(info *jetstream.StreamInfo) (TargetStream, error) {
	config := &info.Config
	if config.NoAck {
		return TargetStream{}, fmt.Errorf("stream %s holds output.subject and has no_ack, so no row would be known to be stored: turn that off", config.Name)
	}
	stream := TargetStream{Target: forwarding.Target{Stream: config.Name, Created: info.Created, Filter: ">", Seq: info.State.LastSeq}, Window: config.Duplicates}
	stored := storedAs(&jetstream.StreamConfig{Subjects: config.Subjects, SubjectTransform: config.SubjectTransform}, t.Template.Filter())
	if config.SubjectTransform == nil {
		stream.Filter = t.Template.Filter()
	} else if err := t.checkLoop(config.Name, stored); err != nil {
		return TargetStream{}, err
	}
	switch {
	case config.Retention == jetstream.WorkQueuePolicy:
		stream.Forgets = "is a work queue"
	case config.Retention == jetstream.InterestPolicy:
		stream.Forgets = "has interest retention"
	case config.MaxMsgsPerSubject > 0 && !config.DiscardNewPerSubject && t.Template.Bucket() == "":
		stream.Forgets = "has max_msgs_per_subject"
	}
	return stream, nil
}

// checkLoop finds what the join file cannot show: that a stream renames rows to an input's subject.
func (t *Target) checkLoop(stream string, stored []string) error {
	for i, origin := range t.store.Origins {
		input := spec.Input(t.store.Spec, i)
		read := func(pattern string) bool {
			_, some := intersect(pattern, input.From.Subject)
			return some
		}
		if origin.Stream == stream && slices.ContainsFunc(stored, read) {
			return fmt.Errorf("the join would read its own rows, because stream %s stores output.subject as %s, and %s reads %s: change one of the two",
				stream, strings.Join(stored, " and "), input.Name, input.From.Subject)
		}
	}
	return nil
}

// Stored yields what a stream holds after a place. If that is no place in the stream as it
// now is, it yields what was stored since a time. A stream that is gone holds nothing.
func (t *Target) Stored(ctx context.Context, after forwarding.Target, since time.Time) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		s := t.store
		info, err := s.Info(ctx, after.Stream)
		if err != nil {
			_ = errors.Is(err, ErrNoStream) || yield(nil, err)
			return
		}
		read := s.Scan
		if info.Config.Retention != jetstream.LimitsPolicy { // a consumer would change what it keeps
			if read = s.Walk; !s.isDirect(info) {
				return
			}
		}
		if !info.Created.Equal(after.Created) || info.State.LastSeq < after.Seq {
			first, err := s.Since(ctx, after.Stream, since)
			if err != nil {
				_ = errors.Is(err, ErrNotFound) || yield(nil, err)
				return
			}
			after.Seq = first.Seq - 1
		}
		read(ctx, Span{after.Stream, after.Filter, after.Seq + 1, info.State.LastSeq})(yield)
	}
}
