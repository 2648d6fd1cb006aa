package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
)

// pullExpiry is shorter than a lease, so that the open pull of a frozen owner
// is gone by the time another takes over.
const pullExpiry = 2 * time.Second

var consumerConfig = jetstream.ConsumerConfig{
	Durable:   names.Consumer,
	AckPolicy: jetstream.AckExplicitPolicy,
	// Timeouts are the core's to decide, and the owner limits what is un-acked.
	AckWait:       time.Hour,
	MaxAckPending: -1,
	MaxDeliver:    -1,
}

// Follow resets the shard's durable consumer to a sequence, which forgets what
// was un-acked, and delivers from there until stop is called.
func (s *Shard) Follow(ctx context.Context, from uint64) (_ <-chan Delivery, stop func(), _ error) {
	consumer, err := s.rewind(ctx, from)
	if err != nil {
		return nil, nil, fmt.Errorf("consumer %s of stream %s: %w", names.Consumer, s.log, s.store.explainConsumer(err))
	}
	return s.store.pull(consumer, pullExpiry)
}

func (s *Shard) rewind(ctx context.Context, from uint64) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	js := s.store.JS
	consumer, err := js.Consumer(ctx, s.log, names.Consumer)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = js.CreateConsumer(ctx, s.log, consumerConfig)
	}
	if err != nil {
		return nil, err
	}
	have := consumer.CachedInfo().Config
	if levelOf(have.Metadata) < levelReset {
		config := consumerConfig
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, from
		return s.replaceConsumer(ctx, config)
	}
	// One that was made on an older server cannot be reset to before its start.
	if have.OptStartSeq > 0 {
		if consumer, err = s.replaceConsumer(ctx, consumerConfig); err != nil {
			return nil, err
		}
	}
	_, err = js.ResetConsumerToSequence(ctx, s.log, names.Consumer, from)
	return consumer, err
}

func (s *Shard) replaceConsumer(ctx context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	if err := s.store.JS.DeleteConsumer(ctx, s.log, names.Consumer); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}
	consumer, err := s.store.JS.CreateConsumer(ctx, s.log, config)
	if errors.Is(err, jetstream.ErrConsumerExists) {
		err = fmt.Errorf("another worker is replacing it: %w", nats.ErrTimeout)
	}
	return consumer, err
}

// Unacked returns how many messages the consumer is waiting to have acked.
func (s *Shard) Unacked(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := s.store.JS.Consumer(ctx, s.log, names.Consumer)
	if err != nil {
		return 0, fmt.Errorf("consumer %s of stream %s: %w", names.Consumer, s.log, s.store.Explain(err))
	}
	return consumer.CachedInfo().NumAckPending, nil
}

// Verdict is an answer to a delivery.
type Verdict string

// The answers that an owner gives.
const (
	Ack  Verdict = "+ACK"
	Nak  Verdict = "-NAK"
	Term Verdict = "+TERM"
)

// Answer acks, naks or terms a delivery. Nothing depends on its arriving.
func (s *Shard) Answer(reply string, verdict Verdict) {
	_ = s.store.JS.Conn().Publish(reply, []byte(verdict))
}
