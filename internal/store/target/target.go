// Package target is the user's streams that a join's rows are forwarded to, by output.subject, or its
// dead letters, by output.dead.
package target

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record/subject"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/provision"
)

// Target is the user's streams that hold a route's subject. Mostly there is one. It is for one goroutine.
type Target struct {
	Template *subject.Template

	route   forwarding.Route
	setting string // or the flag, that names the subject
	join    *catalog.Join
	streams *provision.Streams
	sender  *natsx.Sender
	// byInterest are the streams that had interest retention when they were last looked up.
	byInterest []*jetstream.StreamInfo
	// hidden are streams that the search for a loop got no answer about.
	hidden []string
}

// New returns where a route leads, given a value of its setting.
func New(join *catalog.Join, streams *provision.Streams, route forwarding.Route, to string) (*Target, error) {
	template, err := subject.Parse(to)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", route.Setting(), err)
	}
	return &Target{Template: template, route: route, setting: route.Setting(), join: join, streams: streams, sender: join.NATS.Sender(template.Bucket() != "")}, nil
}

// Send publishes rows together, and returns what became of each: see [natsx.Sender.Send].
// It holds back a row that a stream with interest retention would drop.
func (t *Target) Send(ctx context.Context, messages []*nats.Msg, deadline time.Time) []natsx.Receipt {
	interests, err := t.interest(ctx)
	if err != nil {
		return slices.Repeat([]natsx.Receipt{{Err: err}}, len(messages))
	}
	return t.sender.Send(ctx, messages, deadline, interests.check)
}

// Close frees what Send keeps from one call to the next. Send may be called again.
func (t *Target) Close() { t.sender.Close() }

// Stream is a stream that holds some or all of the subject. Seq is the stream's last sequence.
type Stream struct {
	forwarding.Target
	// Forgets says how it may drop a row soon after storing it, if it may.
	Forgets string
	Window  time.Duration // for duplicates
	// KeepsLast says that a subject's new messages push out its old ones, as in a bucket.
	KeepsLast bool
}

// Find looks up the streams. It fails if there is none, or one that cannot serve.
func (t *Target) Find(ctx context.Context) ([]Stream, error) {
	holders, err := t.require(ctx, false)
	if err != nil {
		return nil, err
	}
	return t.describeAll(holders)
}

// Streams is [Target.Find] for a forwarder. It also creates the stream, if the file has output.create and this
// process may create streams. It fails if the rows would come back to the join. Call it before [Target.Send].
func (t *Target) Streams(ctx context.Context) ([]Stream, error) {
	holders, err := t.require(ctx, t.join.Spec.Output.Create && t.streams.MayCreate())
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
	join, filter, setting := t.join, t.Template.Filter(), t.setting
	if t.Template.Reaches(join.NATS.APIPrefix() + ">") {
		return nil, fmt.Errorf("%s could reach the JetStream API at %s>: name a subject of your own", setting, join.NATS.APIPrefix())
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
	case join.Spec.Output.Create:
		return nil, fmt.Errorf("no stream holds %s, which is %s: make it from what worker check --streams prints, or start a worker without --no-create", filter, setting)
	case t.Template.Bucket() != "":
		return nil, fmt.Errorf(`there is no bucket %s for output.subject: create it, or add "create: true" under output`, t.Template.Bucket())
	default:
		return nil, fmt.Errorf(`no stream holds %s, which is %s: create one, or add "create: true" under output`, filter, setting)
	}
}

func (t *Target) describeAll(holders []*jetstream.StreamInfo) (streams []Stream, err error) {
	streams = make([]Stream, len(holders))
	for i, info := range holders {
		if streams[i], err = t.describe(info); err != nil {
			return nil, err
		}
	}
	return streams, nil
}

func (t *Target) holders(ctx context.Context) (holders []*jetstream.StreamInfo, _ error) {
	streams, err := t.join.NATS.StreamNames(ctx, jetstream.WithStreamListSubject(t.Template.Filter()))
	slices.Sort(streams)
	for _, name := range streams {
		info, err := t.join.NATS.Stream(name).Info(ctx)
		if err != nil && !errors.Is(err, natsx.ErrNoStream) {
			return nil, err
		}
		if err == nil && slices.ContainsFunc(info.Config.Subjects, t.Template.Reaches) {
			holders = append(holders, info)
		}
	}
	return holders, err
}

func (t *Target) describe(info *jetstream.StreamInfo) (Stream, error) {
	config := &info.Config
	if config.NoAck {
		return Stream{}, fmt.Errorf("stream %s holds %s and has no_ack, so no %s would be known to be stored: turn that off", config.Name, t.setting, t.route.Noun())
	}
	stream := Stream{Target: forwarding.Target{Stream: config.Name, Created: info.Created, Filter: ">", Seq: info.State.LastSeq}, Window: config.Duplicates}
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

// Stored yields the messages that a target stream holds after the sequence after.Seq. If the stream has since
// been recreated, or ends before that sequence, it yields the messages stored from the time since. It yields
// nothing if the stream is gone.
func (t *Target) Stored(ctx context.Context, after forwarding.Target, since time.Time) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		join := t.join
		info, err := join.NATS.Stream(after.Stream).Info(ctx)
		if err != nil {
			_ = errors.Is(err, natsx.ErrNoStream) || yield(nil, err)
			return
		}
		read := join.NATS.Scan
		if info.Config.Retention != jetstream.LimitsPolicy { // a consumer would change what it keeps
			if read = join.NATS.Walk; !join.NATS.IsDirect(info) {
				return
			}
		}
		if !info.Created.Equal(after.Created) || info.State.LastSeq < after.Seq {
			first, err := join.NATS.Stream(after.Stream).Since(ctx, since)
			if err != nil {
				_ = errors.Is(err, natsx.ErrNotFound) || yield(nil, err)
				return
			}
			after.Seq = first.Seq - 1
		}
		read(ctx, natsx.Span{Stream: after.Stream, Filter: after.Filter, From: after.Seq + 1, To: info.State.LastSeq})(yield)
	}
}

// Last returns, without its data, the last message of each subject that has one in a stream.
func (t *Target) Last(ctx context.Context, stream string, subjects []string) (map[string]*shardlog.Entry, error) {
	var mu sync.Mutex
	found := map[string]*shardlog.Entry{}
	group, ctx := errgroup.WithContext(ctx)
	if group.SetLimit(1); t.join.NATS.Stream(stream).UsesAPI() { // or else each takes a consumer, of which few may be allowed
		group.SetLimit(32)
	}
	for _, subject := range subjects {
		group.Go(func() error {
			e, err := t.join.NATS.Stream(stream).Last(ctx, subject)
			if errors.Is(err, natsx.ErrNotFound) {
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
