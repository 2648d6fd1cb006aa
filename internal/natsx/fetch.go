package natsx

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/stored"
)

// noneUpTo is an ErrNotFound that also gives the stream's last sequence at the time of the search.
type noneUpTo uint64

func (noneUpTo) Error() string { return ErrNotFound.Error() }
func (noneUpTo) Unwrap() error { return ErrNotFound }

// errUnsure says that a reader's answer may not be the leader's.
var errUnsure = fmt.Errorf("no consumer gave an answer that is sure to be the leader's: %w", nats.ErrTimeout)

// fetch answers a query through a reader, which is a short-lived consumer. info is the stream's info, and must
// have come from the stream's leader.
//
// The server puts a reader on any replica. A replica that is behind still has the start of the
// stream, so the first match that it finds is right. But only the leader can say that there is no
// match, or no later match. For those answers, readers are tried until one lands on the leader.
func (s Stream) fetch(ctx context.Context, info *jetstream.StreamInfo, q query) (e stored.Entry, err error) {
	const mostTries = 60 // all miss the leader of five replicas once in a million
	if state := info.State; state.Msgs == 0 || q.Seq > state.LastSeq || q.StartTime.After(state.LastTime) {
		return e, noneUpTo(state.LastSeq)
	}
	for range mostTries {
		switch e, err = s.fetchOnce(ctx, info, q); {
		case err == nil || errors.Is(err, ErrNotFound):
			return e, err
		case IsRefusal(err, codeTooManyConsumers):
			time.Sleep(RequestTimeout / mostTries) // other readers do not last
		case !errors.Is(err, errUnsure):
			return e, fmt.Errorf("reading from stream %s: %w", info.Config.Name, err)
		}
	}
	return e, fmt.Errorf("reading from stream %s: %w", info.Config.Name, err)
}

func (s Stream) fetchOnce(ctx context.Context, stream *jetstream.StreamInfo, q query) (stored.Entry, error) {
	consumer, err := s.openReader(ctx, q)
	if err != nil {
		return stored.Entry{}, err
	}
	reader, last := consumer.CachedInfo(), stream.State.LastSeq
	defer s.closeReader(ctx, reader.Name)
	onLeader := stream.Config.Replicas == 1
	if reader.Cluster != nil && stream.Cluster != nil {
		onLeader = reader.Cluster.Leader == stream.Cluster.Leader
	}
	switch {
	case reader.NumPending == 0 && onLeader:
		return stored.Entry{}, noneUpTo(last)
	case reader.NumPending == 0, q.LastFor != "" && !onLeader && reader.Delivered.Stream+1 < last:
		return stored.Entry{}, errUnsure
	}
	return s.first(ctx, reader)
}

// first returns the first delivery of a new reader.
func (s Stream) first(ctx context.Context, reader *jetstream.ConsumerInfo) (stored.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	nc, answers := s.client.js.Conn(), make(chan *nats.Msg, 8)
	sub, err := nc.ChanSubscribe(nc.NewInbox(), answers)
	if err != nil {
		return stored.Entry{}, err
	}
	defer func() { _ = sub.Unsubscribe() }() // which fails only if the connection is closed

	// A request is lost if it overtakes the news of the reader on its way through a cluster.
	for wait := 250 * time.Millisecond; ; wait *= 2 {
		subject := s.client.APIPrefix() + "CONSUMER.MSG.NEXT." + reader.Stream + "." + reader.Name
		if err := nc.PublishRequest(subject, sub.Subject, []byte(`{"batch":1,"no_wait":true}`)); err != nil {
			return stored.Entry{}, err
		}
		select {
		case msg := <-answers:
			if d, isMessage := delivery(msg, s.clock()); isMessage && d.count == 1 {
				return d.Entry, nil
			}
			return stored.Entry{}, errUnsure // it has been deleted since, or went astray
		case <-time.After(wait):
		case <-ctx.Done():
			return stored.Entry{}, s.client.Explain(ctx.Err())
		}
	}
}
