package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// noneUpTo is an ErrNotFound that knows how far the stream went.
type noneUpTo uint64

func (noneUpTo) Error() string { return ErrNotFound.Error() }
func (noneUpTo) Unwrap() error { return ErrNotFound }

// errUnsure says that a reader's answer may not be the leader's.
var errUnsure = fmt.Errorf("no consumer gave an answer that is sure to be the leader's: %w", nats.ErrTimeout)

// fetch answers a query through a reader, given the leader's info of the stream.
//
// The server puts a reader on any replica. One that is behind has the start of the
// stream, so the first match that it finds is the first. That there is none, or none
// later, only the leader can say, and readers are tried until one lands there.
func (s *Store) fetch(ctx context.Context, info *jetstream.StreamInfo, q query) (e shardlog.Entry, err error) {
	const mostTries = 60 // all miss the leader of five replicas once in a million
	if state := info.State; state.Msgs == 0 || q.Seq > state.LastSeq || q.StartTime.After(state.LastTime) {
		return e, noneUpTo(state.LastSeq)
	}
	for range mostTries {
		switch e, err = s.peek(ctx, info, q); {
		case err == nil || errors.Is(err, ErrNotFound):
			return e, err
		case isRefusal(err, codeTooManyConsumers):
			time.Sleep(requestTimeout / mostTries) // other readers do not last
		case !errors.Is(err, errUnsure):
			return e, fmt.Errorf("reading from stream %s: %w", info.Config.Name, err)
		}
	}
	return e, fmt.Errorf("reading from stream %s: %w", info.Config.Name, err)
}

func (s *Store) peek(ctx context.Context, stream *jetstream.StreamInfo, q query) (shardlog.Entry, error) {
	consumer, err := s.openReader(ctx, stream.Config.Name, q)
	if err != nil {
		return shardlog.Entry{}, err
	}
	reader, last := consumer.CachedInfo(), stream.State.LastSeq
	defer s.closeReader(ctx, reader.Stream, reader.Name)
	onLeader := stream.Config.Replicas == 1
	if reader.Cluster != nil && stream.Cluster != nil {
		onLeader = reader.Cluster.Leader == stream.Cluster.Leader
	}
	switch {
	case reader.NumPending == 0 && onLeader:
		return shardlog.Entry{}, noneUpTo(last)
	case reader.NumPending == 0, q.LastFor != "" && !onLeader && reader.Delivered.Stream+1 < last:
		return shardlog.Entry{}, errUnsure
	}
	return s.first(ctx, reader)
}

// first returns the first delivery of a new reader.
func (s *Store) first(ctx context.Context, reader *jetstream.ConsumerInfo) (shardlog.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	nc, answers := s.JS.Conn(), make(chan *nats.Msg, 8)
	sub, err := nc.ChanSubscribe(nc.NewInbox(), answers)
	if err != nil {
		return shardlog.Entry{}, err
	}
	defer func() { _ = sub.Unsubscribe() }() // which fails only if the connection is closed

	// A request is lost if it overtakes the news of the reader on its way through a cluster.
	for wait := 250 * time.Millisecond; ; wait *= 2 {
		subject := s.apiPrefix() + "CONSUMER.MSG.NEXT." + reader.Stream + "." + reader.Name
		if err := nc.PublishRequest(subject, sub.Subject, []byte(`{"batch":1,"no_wait":true}`)); err != nil {
			return shardlog.Entry{}, err
		}
		select {
		case msg := <-answers:
			if d, isMessage := delivery(msg, s.clockOf(reader.Stream)); isMessage && d.count == 1 {
				return d.Entry, nil
			}
			return shardlog.Entry{}, errUnsure // it has been deleted since, or went astray
		case <-time.After(wait):
		case <-ctx.Done():
			return shardlog.Entry{}, s.Explain(ctx.Err())
		}
	}
}
