package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Source is the user's stream that one source of a join with from is read from.
type Source struct {
	store   *Store
	stream  string
	subject string
}

// Source returns one of the join's inputs, by its number.
func (s *Store) Source(i int) *Source {
	if t := spec.TableOf(s.Spec, i); t != nil && t.Bucket != "" {
		return &Source{s, s.Origins[i].Stream, ">"} // a mirror of a bucket has the subjects of its origin
	}
	return &Source{s, s.Origins[i].Stream, spec.Input(s.Spec, i).From.Subject}
}

// Filter matches the source's messages in its stream.
func (s *Source) Filter() string { return s.subject }

// Extent is what a user's stream holds at one moment, of any subject.
type Extent struct {
	Bounds
	// LastStamp is a time that no message in the stream was stored after.
	LastStamp time.Time
	// Holes counts the sequences from First to Last that have no message.
	Holes uint64
	// Revisions counts the messages that are not the last of their subjects.
	Revisions uint64
	// Exclusive says that every sequence of the stream is a message of the source.
	Exclusive bool
	// Porous says why holes are usual in the stream, if they are.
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

	// Unreadable is set if the stream has become one that reading would change, and
	// Unfed if it stores no new message under the source's subject.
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

// Extent asks the stream's leader.
func (s *Source) Extent(ctx context.Context) (Extent, error) {
	info, err := s.store.Info(ctx, s.stream)
	if err != nil {
		return Extent{}, err
	}
	config := &info.Config
	_, isOutput := names.JoinOfOutput(s.stream)
	e := Extent{
		Bounds: boundsOf(info), LastStamp: info.State.LastTime, Holes: uint64(max(info.State.NumDeleted, 0)), Porous: s.whyPorous(info),
		Marks: isOutput && config.AllowRollup, MaxAge: AgeLimit(config),
		Revisions: info.State.Msgs - min(info.State.NumSubjects, info.State.Msgs), OwnTTLs: config.AllowMsgTTL,
		Evicts: config.Discard == jetstream.DiscardOld && (config.MaxMsgs > 0 || config.MaxBytes > 0),
		// A mirror also has the holes of its origin, however old.
		Exclusive:  config.Mirror == nil && storesOnly(config, s.subject),
		Unreadable: checkReadable(info), Unfed: checkStored(config, s.subject),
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

func (s *Source) whyPorous(info *jetstream.StreamInfo) string {
	const mostHoles = 10_000 // past which listing them is too dear
	switch config := &info.Config; {
	case config.Mirror != nil && !slices.Contains(copied(config.Mirror).inputs(), ">"):
		return "is a filtered mirror"
	case config.MaxMsgsPerSubject > 0 && !config.DiscardNewPerSubject:
		return "has max_msgs_per_subject"
	case config.AllowRollup:
		return "allows rollups"
	case config.AllowMsgTTL:
		return "lets single messages expire"
	case info.State.NumDeleted > mostHoles || !s.store.canListDeleted(info):
		return "has too many deleted messages to list"
	default:
		return ""
	}
}

// Holes lists, in order, what [Extent.Holes] counts. The server sends the whole list.
func (s *Source) Holes(ctx context.Context) ([]uint64, error) {
	info, err := s.store.Info(ctx, s.stream, jetstream.WithDeletedDetails(true))
	if err != nil {
		return nil, err
	}
	return info.State.Deleted, nil
}

// Stamp returns when the message at a sequence, of any subject, was stored, or ErrNotFound.
func (s *Source) Stamp(ctx context.Context, seq uint64) (time.Time, error) {
	e, err := s.store.Next(ctx, s.stream, ">", seq)
	if err == nil && e.Seq != seq {
		return time.Time{}, ErrNotFound
	}
	return e.Stamp, err
}

// Next returns the source's first message at or after a sequence, or ErrNotFound.
func (s *Source) Next(ctx context.Context, seq uint64) (shardlog.Entry, error) {
	return s.store.Next(ctx, s.stream, s.subject, seq)
}

// Count returns how many messages the stream holds of one subject.
func (s *Source) Count(ctx context.Context, subject string) (uint64, error) {
	info, err := s.store.Info(ctx, s.stream, jetstream.WithSubjectFilter(subject))
	if err != nil {
		return 0, err
	}
	return info.State.Subjects[subject], nil
}

// Scan yields the source's messages from one sequence to another, both included.
func (s *Source) Scan(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return s.store.Scan(ctx, Span{s.stream, s.subject, from, to})
}

// After returns the source's first message that was stored after a time, or ErrNotFound.
func (s *Source) After(ctx context.Context, t time.Time) (shardlog.Entry, error) {
	return s.store.since(ctx, s.stream, s.subject, t.Add(time.Nanosecond))
}

// Follow yields the source's messages from a sequence on, until ctx ends. Between them
// it may yield [ErrResumed].
func (s *Source) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return s.store.follow(ctx, s.stream, s.subject, from)
}
