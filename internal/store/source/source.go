// Package source is what a join with from reads: the user's streams and buckets, and the rows of other joins.
package source

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/natsx/pattern"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// Stream is a user's stream that one input of a join is read from.
type Stream struct {
	join    *catalog.Join
	stream  natsx.Stream
	subject string
}

// New returns one of the streams that a join reads.
func New(join *catalog.Join, read bucket.StreamRead) *Stream {
	stream, input := join.NATS.Stream(read.Stream), read.Input
	if spec.KindOf(join.Spec, input) == spec.BucketInput {
		return &Stream{join, stream, ">"} // a mirror of a bucket has the subjects of its origin
	}
	return &Stream{join, stream, spec.Input(join.Spec, input).From.Subject}
}

// Filter matches the source's messages in its stream.
func (s *Stream) Filter() string { return s.subject }

// Extent is what a user's stream holds at one moment, of any subject.
type Extent struct {
	natsx.Bounds
	// LastStamp is a time that no message in the stream was stored after.
	LastStamp time.Time
	// Holes counts the sequences from First to Last that have no message.
	Holes uint64
	// Revisions counts the messages that are not the last of their subjects.
	Revisions uint64
	// Exclusive says that every sequence of the stream is a message of the source.
	Exclusive bool
	// HoldsAll says that the stream listens on all of the source's subject, so that no other stream can listen on any.
	HoldsAll bool
	// Porous is empty unless the stream routinely has holes (see Holes). It then gives the reason, such as
	// "allows rollups".
	Porous string
	// Marks says that it is a join's output, where most holes are marks that were replaced.
	Marks bool
	// MaxAge is how long it keeps a message, or zero for ever.
	MaxAge time.Duration
	// OwnTTLs says that a message may have a shorter life, and Evicts that old ones make room for new.
	OwnTTLs, Evicts bool
	// History is how many messages it keeps of a subject before it deletes the oldest, or zero for all.
	History int64

	// Mirror is set for a mirror, and Sources for a stream that sources others.
	Mirror  *Upstream
	Sources []Upstream

	// Unreadable is set if the stream now has work-queue or interest retention, under which reading it would
	// delete messages. Unfed is set if the stream stores no new message under the source's subject.
	Unreadable, Unfed error
}

// Messages returns how many the stream holds.
func (e *Extent) Messages() uint64 { return e.Last + 1 - min(e.First+e.Holes, e.Last+1) }

// Subjects returns how many subjects have a message. In a bucket, those are its keys.
func (e *Extent) Subjects() uint64 { return e.Messages() - min(e.Revisions, e.Messages()) }

// Upstream is a stream that the server copies messages from.
type Upstream struct {
	Name string
	// Lag is how many messages were left to copy when it was last heard.
	Lag uint64
	// Heard is zero if it never was, or the link to it has failed.
	Heard time.Time
	// Copied is the stored time of the last message in the stream that copies.
	Copied time.Time
}

// Extent fetches the stream's current state and limits from the stream's leader.
func (s *Stream) Extent(ctx context.Context) (Extent, error) {
	info, err := s.stream.Info(ctx)
	if err != nil {
		return Extent{}, err
	}
	config := &info.Config
	_, isOutput := names.JoinOfOutput(s.stream.Name())
	e := Extent{
		Bounds: natsx.BoundsOf(info), LastStamp: info.State.LastTime, Holes: uint64(max(info.State.NumDeleted, 0)), Porous: s.whyPorous(info),
		Marks: isOutput && config.AllowRollup, MaxAge: output.AgeLimit(config),
		Revisions: info.State.Msgs - min(info.State.NumSubjects, info.State.Msgs), OwnTTLs: config.AllowMsgTTL,
		Evicts: config.Discard == jetstream.DiscardOld && (config.MaxMsgs > 0 || config.MaxBytes > 0),
		// A mirror also has the holes of its origin, however old.
		Exclusive:  config.Mirror == nil && pattern.StoresOnly(config, s.subject),
		HoldsAll:   slices.ContainsFunc(config.Subjects, func(own string) bool { return pattern.Within(s.subject, own) }),
		Unreadable: CheckReadable(info), Unfed: CheckStored(config, s.subject),
	}
	if !config.DiscardNewPerSubject {
		e.History = max(config.MaxMsgsPerSubject, 0)
	}
	if config.Mirror != nil {
		e.Mirror = new(upstreamOf(cmp.Or(info.Mirror, &jetstream.StreamSourceInfo{Name: config.Mirror.Name, Active: -1}), info))
	}
	for _, source := range info.Sources {
		e.Sources = append(e.Sources, upstreamOf(source, info))
	}
	return e, nil
}

func upstreamOf(link *jetstream.StreamSourceInfo, info *jetstream.StreamInfo) Upstream {
	u := Upstream{Name: link.Name, Lag: link.Lag, Copied: info.State.LastTime}
	if link.Active >= 0 && link.Error == nil {
		u.Heard = info.TimeStamp.Add(-link.Active)
	}
	return u
}

func (s *Stream) whyPorous(info *jetstream.StreamInfo) string {
	const mostHoles = 10_000 // past which listing them is too dear
	switch config := &info.Config; {
	case config.Mirror != nil && !pattern.CopiesAll(config.Mirror):
		return "is a filtered mirror"
	case config.MaxMsgsPerSubject > 0 && !config.DiscardNewPerSubject:
		return "has max_msgs_per_subject"
	case config.AllowRollup:
		return "allows rollups"
	case config.AllowMsgTTL:
		return "lets single messages expire"
	case info.State.NumDeleted > mostHoles || !s.join.NATS.CanListDeleted(info):
		return "has too many deleted messages to list"
	default:
		return ""
	}
}

// Holes lists, in order, what [Extent.Holes] counts. The server sends the whole list.
func (s *Stream) Holes(ctx context.Context) ([]uint64, error) {
	info, err := s.stream.Info(ctx, jetstream.WithDeletedDetails(true))
	if err != nil {
		return nil, err
	}
	return info.State.Deleted, nil
}

// Stamp returns when the message at a sequence, of any subject, was stored, or ErrNotFound.
func (s *Stream) Stamp(ctx context.Context, seq uint64) (time.Time, error) {
	e, err := s.stream.Next(ctx, ">", seq)
	if err == nil && e.Seq != seq {
		return time.Time{}, natsx.ErrNotFound
	}
	return e.Stamp, err
}

// Next returns the source's first message at or after a sequence, or ErrNotFound.
func (s *Stream) Next(ctx context.Context, seq uint64) (shardlog.Entry, error) {
	return s.stream.Next(ctx, s.subject, seq)
}

// Count returns how many messages the stream holds of one subject.
func (s *Stream) Count(ctx context.Context, subject string) (uint64, error) {
	info, err := s.stream.Info(ctx, jetstream.WithSubjectFilter(subject))
	if err != nil {
		return 0, err
	}
	return info.State.Subjects[subject], nil
}

// Scan yields the source's messages from one sequence to another, both included.
func (s *Stream) Scan(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return s.join.NATS.Scan(ctx, natsx.Span{Stream: s.stream.Name(), Filter: s.subject, From: from, To: to})
}

// After returns the source's first message that was stored after a time, or ErrNotFound.
func (s *Stream) After(ctx context.Context, t time.Time) (shardlog.Entry, error) {
	return s.stream.SinceOn(ctx, s.subject, t.Add(time.Nanosecond))
}

// Follow yields the source's messages from a sequence on, until ctx ends. Between them
// it may yield [natsx.ErrResumed].
func (s *Stream) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return s.stream.Follow(ctx, s.subject, from)
}
