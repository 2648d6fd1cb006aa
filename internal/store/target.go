package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record/subject"
)

// Target is the user's streams that hold output.subject. Mostly there is one.
type Target struct {
	store    *Store
	Template *subject.Template
	// prefixed says that a bucket's subjects go under the API's prefix: see [Store.putKey].
	prefixed bool
	mailbox  mailbox
	// byInterest are the streams that had interest retention when they were last looked up.
	byInterest []*jetstream.StreamInfo
	// hidden are streams that the search for a loop got no answer about.
	hidden []string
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
	// KeepsLast says that a subject's new messages push out its old ones, as in a bucket.
	KeepsLast bool
}

// Find looks up the streams. It fails if there is none, or one that cannot serve.
func (t *Target) Find(ctx context.Context) ([]TargetStream, error) {
	holders, err := t.require(ctx, false)
	if err != nil {
		return nil, err
	}
	return t.describeAll(holders)
}

// Streams is [Target.Find] for a forwarder. It makes a stream if the file and the access say
// so, fails if the rows would come back to the join, and readies [Target.Send].
func (t *Target) Streams(ctx context.Context) ([]TargetStream, error) {
	holders, err := t.require(ctx, t.store.Spec.Output.Create && t.store.access >= Create)
	if err == nil {
		err = t.checkLoop(ctx, holders)
	}
	if err != nil {
		return nil, err
	}
	t.byInterest = slices.DeleteFunc(slices.Clone(holders), func(info *jetstream.StreamInfo) bool { return info.Config.Retention != jetstream.InterestPolicy })
	return t.describeAll(holders)
}

// require returns the streams that hold the subject, or says how to make one.
func (t *Target) require(ctx context.Context, create bool) ([]*jetstream.StreamInfo, error) {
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
		return holders, nil
	case s.Spec.Output.Create:
		return nil, fmt.Errorf("no stream holds %s, which is output.subject: make it from what worker check --streams prints, or start a worker without --no-create", filter)
	case t.Template.Bucket() != "":
		return nil, fmt.Errorf(`there is no bucket %s for output.subject: create it, or add "create: true" under output`, t.Template.Bucket())
	default:
		return nil, fmt.Errorf(`no stream holds %s, which is output.subject: create one, or add "create: true" under output`, filter)
	}
}

func (t *Target) describeAll(holders []*jetstream.StreamInfo) (streams []TargetStream, err error) {
	streams = make([]TargetStream, len(holders))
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
	if config.SubjectTransform == nil {
		stream.Filter = t.Template.Filter()
	}
	stream.KeepsLast = config.MaxMsgsPerSubject > 0 && !config.DiscardNewPerSubject
	switch {
	case config.Retention == jetstream.WorkQueuePolicy:
		stream.Forgets = "is a work queue"
	case config.Retention == jetstream.InterestPolicy:
		stream.Forgets = "has interest retention"
	case stream.KeepsLast && t.Template.Bucket() == "":
		stream.Forgets = "has max_msgs_per_subject"
	}
	return stream, nil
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

// Last returns, without its data, the last message of each subject that has one in a stream.
func (t *Target) Last(ctx context.Context, stream string, subjects []string) (map[string]*shardlog.Entry, error) {
	var mu sync.Mutex
	found := map[string]*shardlog.Entry{}
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(1); t.store.usesAPI(stream) { // or else each takes a consumer, of which few may be allowed
		group.SetLimit(32)
	}
	for _, subject := range subjects {
		group.Go(func() error {
			e, err := t.store.Last(ctx, stream, subject)
			if errors.Is(err, ErrNotFound) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			e.Data, found[subject] = nil, &e
			return err
		})
	}
	return found, group.Wait()
}
