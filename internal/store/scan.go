package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/entry"
)

// Forever, as the end of a [Span], follows a stream until the context ends.
const Forever uint64 = math.MaxUint64

// Span is the messages of a stream that match a filter, from one sequence to
// another, both included.
type Span struct {
	Stream, Filter string
	From, To       uint64
}

// Scan yields the messages of a span in order, through a consumer of its own
// that disturbs no other. It ends after the first error.
func (s *Store) Scan(ctx context.Context, span Span) iter.Seq2[*entry.Entry, error] {
	return func(yield func(*entry.Entry, error) bool) {
		if err := s.scan(ctx, span, func(e *entry.Entry) bool { return yield(e, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (s *Store) scan(ctx context.Context, span Span, yield func(*entry.Entry) bool) error {
	// A consumer may sit on a replica that is behind, or stall with its server.
	// So whenever it has nothing to deliver, the leader is asked if that is so.
	const patience = 2 * time.Second
	next := max(span.From, 1)
	if next > span.To {
		return nil
	}
	feed, stop, err := s.read(ctx, span.Stream, span.Filter, next)
	if err != nil {
		return fmt.Errorf("reading stream %s: %w", span.Stream, s.Explain(err))
	}
	defer stop()
	quiet := time.NewTimer(0)
	defer quiet.Stop()
	for next <= span.To {
		var d Delivery
		select {
		case <-ctx.Done():
			return ctx.Err()
		case d = <-feed:
		case <-quiet.C:
			d.Entry, err = s.Next(ctx, span.Stream, span.Filter, next)
			switch none := errors.Is(err, ErrNotFound); {
			case span.To == Forever && (none || Passing(err)):
			case none:
				return nil
			case err != nil:
				return err
			}
			d.Last = true
		}
		if d.Seq >= next {
			if next = d.Seq + 1; d.Seq > span.To || !yield(&d.Entry) {
				return nil
			}
		}
		if d.Last && span.To != Forever {
			quiet.Reset(0)
		} else {
			quiet.Reset(patience)
		}
	}
	return nil
}

func (s *Store) read(ctx context.Context, stream, filter string, from uint64) (<-chan Delivery, func(), error) {
	config := jetstream.OrderedConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from, InactiveThreshold: time.Minute,
	}
	if filter != ">" {
		config.FilterSubjects = []string{filter}
	}
	consumer, err := s.JS.OrderedConsumer(ctx, stream, config)
	if err != nil {
		return nil, nil, err
	}
	feed, stop, err := s.consume(consumer, 10*time.Second)
	if err != nil {
		return nil, nil, err
	}
	return feed, func() {
		stop()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if info := consumer.CachedInfo(); info != nil && s.JS.Conn().IsConnected() {
			_ = s.JS.DeleteConsumer(ctx, stream, info.Name) // else it expires by itself
		}
	}, nil
}

// Delivery is a message from a consumer.
type Delivery struct {
	entry.Entry
	// Reply is the subject to ack it on.
	Reply string
	// Last says that the consumer knew of no message after it.
	Last bool
}

// consume pulls from a consumer until stop is called. What is pulled and not
// yet taken is at most a few messages and pullBytes.
func (s *Store) consume(consumer jetstream.Consumer, expiry time.Duration) (_ <-chan Delivery, stop func(), _ error) {
	pullBytes := max(2<<20, 2*int(s.JS.Conn().MaxPayload()))
	feed, stopped := make(chan Delivery, 32), make(chan struct{})
	pulls, err := consumer.Consume(func(msg jetstream.Msg) {
		meta, err := msg.Metadata()
		if err != nil {
			return // it is not from JetStream
		}
		select {
		case <-stopped:
		case feed <- Delivery{
			Entry: entry.Entry{Seq: meta.Sequence.Stream, Stamp: meta.Timestamp, Subject: msg.Subject(), Header: msg.Headers(), Data: msg.Data()},
			Reply: msg.Reply(), Last: meta.NumPending == 0,
		}:
		}
	}, jetstream.PullMaxBytes(pullBytes), jetstream.PullExpiry(expiry))
	if err != nil {
		return nil, nil, err
	}
	return feed, func() {
		close(stopped)
		pulls.Stop()
	}, nil
}
