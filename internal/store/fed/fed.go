// Package fed tells a feeder what its streams take, and whether it is safe to publish a record again.
package fed

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

// Streams is the streams that a feeder publishes a join's records to: the shards' logs or, with from, the inputs' streams.
type Streams struct{ join *catalog.Join }

// New returns the streams that a join is fed through.
func New(join *catalog.Join) *Streams { return &Streams{join} }

// Window returns the shortest duplicate window among the streams that a feeder publishes to, and at most the
// server's usual window. Within that time, a message that is published again is stored only once.
func (s *Streams) Window(ctx context.Context) time.Duration {
	streams := []string{s.join.Topology().Log(0)}
	if s.join.Spec.Routed() {
		streams = nil
	}
	for _, origin := range s.join.StreamsRead() {
		if spec.CheckFed(s.join.Spec, origin.Input) == nil && !slices.Contains(streams, origin.Stream) {
			streams = append(streams, origin.Stream)
		}
	}
	window := natsx.UsualDuplicateWindow
	for _, stream := range streams {
		if info, err := s.join.NATS.Stream(stream).Info(ctx); err == nil {
			window = min(window, info.Config.Duplicates)
		}
	}
	return window
}

// TakesCompressed reports whether every program that can read the fed streams reads compressed packs. That is not
// so for the user's own streams, nor for a join that version 1 or 2 created, whose workers may still be running.
// Those workers refuse a join that a later version created.
func (s *Streams) TakesCompressed(ctx context.Context) bool {
	if s.join.Spec.Routed() {
		return false
	}
	settings, err := s.join.Bucket.Settings(ctx)
	return err == nil && !settings.Created.IsZero()
}

// Unstored returns, in order, the messages that their streams have not stored. It searches each stream for the
// messages' Nats-Msg-Id among what was stored between from and to, which are by this process's clock.
func (s *Streams) Unstored(ctx context.Context, messages []*nats.Msg, from, to time.Time) ([]*nats.Msg, error) {
	streamOf, unseen := map[string]string{}, map[string]map[string]bool{} // by subject, and the ids by stream
	for _, msg := range messages {
		stream, known := streamOf[msg.Subject]
		if !known {
			var err error
			if stream, err = s.streamOf(ctx, msg.Subject); err != nil {
				return nil, err
			}
			streamOf[msg.Subject] = stream
		}
		if unseen[stream] == nil {
			unseen[stream] = map[string]bool{}
		}
		unseen[stream][msg.Header.Get(jetstream.MsgIDHeader)] = true
	}
	for stream, ids := range unseen {
		if err := s.deleteStored(ctx, stream, ids, from, to); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(messages), func(msg *nats.Msg) bool {
		return !unseen[streamOf[msg.Subject]][msg.Header.Get(jetstream.MsgIDHeader)]
	}), nil
}

func (s *Streams) streamOf(ctx context.Context, subject string) (string, error) {
	if n, own := names.ShardOf(s.join.Spec.Name, subject); own && !s.join.Spec.Routed() {
		return s.join.Topology().Log(n), nil
	}
	return s.join.NATS.StreamHolding(ctx, subject)
}

// deleteStored removes from the map ids each message ID that the stream stored between from and to, which are
// by this process's clock. It does not change the stream.
func (s *Streams) deleteStored(ctx context.Context, stream string, ids map[string]bool, from, to time.Time) error {
	info, err := s.join.NATS.Stream(stream).Info(ctx)
	if err != nil {
		return err
	}
	onServer := func(t time.Time) time.Time { return info.TimeStamp.Add(-time.Since(t)) }
	start, end := onServer(from), onServer(to)
	first, err := s.join.NATS.Stream(stream).Since(ctx, start)
	if errors.Is(err, natsx.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	for e, err := range s.join.NATS.Walk(ctx, natsx.Span{Stream: stream, Filter: ">", From: first.Seq, To: info.State.LastSeq}) {
		if err != nil {
			return err
		}
		if delete(ids, nats.Header(e.Header).Get(jetstream.MsgIDHeader)); len(ids) == 0 || e.Stamp.After(end) {
			break
		}
	}
	return nil
}
