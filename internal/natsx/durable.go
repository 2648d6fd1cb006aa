package natsx

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Durable is a durable pull consumer that one process at a time reads from.
type Durable struct {
	Stream Stream
	Config jetstream.ConsumerConfig
	// PullExpiry is how long a request for messages stays open while messages are coming.
	PullExpiry time.Duration
	// PullBytes is how many bytes are asked for at a time, unless the messages are larger.
	// Zero leaves room for any two messages.
	PullBytes int
}

// Follow creates the consumer if it is missing, resets it to a sequence, which forgets what
// was un-acked, and delivers from there until stop is called.
func (d *Durable) Follow(ctx context.Context, from uint64) (_ <-chan Delivery, stop func(), _ error) {
	consumer, err := d.rewind(ctx, from)
	if err != nil {
		return nil, nil, fmt.Errorf("consumer %s of stream %s: %w", d.Config.Durable, d.Stream.name, d.Stream.client.explainConsumer(err))
	}
	p, err := d.Stream.pull(consumer, d.PullExpiry, d.PullBytes)
	if err != nil {
		return nil, nil, err
	}
	return p.feed, p.stop, nil
}

// rewind makes the consumer deliver from a sequence on. A server too old to reset a consumer has it replaced.
func (d *Durable) rewind(ctx context.Context, from uint64) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	js := d.Stream.client.js
	consumer, err := js.Consumer(ctx, d.Stream.name, d.Config.Durable)
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		consumer, err = js.CreateConsumer(ctx, d.Stream.name, d.Config)
	}
	if err != nil {
		return nil, err
	}
	have := consumer.CachedInfo().Config
	if levelOf(have.Metadata) < levelReset {
		config := d.Config
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, from
		return d.replaceConsumer(ctx, config)
	}
	// One that was made on an older server cannot be reset to before its start.
	if have.OptStartSeq > 0 {
		if consumer, err = d.replaceConsumer(ctx, d.Config); err != nil {
			return nil, err
		}
	}
	_, err = js.ResetConsumerToSequence(ctx, d.Stream.name, d.Config.Durable, from)
	return consumer, err
}

func (d *Durable) replaceConsumer(ctx context.Context, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	if err := d.Stream.client.js.DeleteConsumer(ctx, d.Stream.name, d.Config.Durable); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}
	consumer, err := d.Stream.client.js.CreateConsumer(ctx, d.Stream.name, config)
	if errors.Is(err, jetstream.ErrConsumerExists) {
		err = fmt.Errorf("another process is replacing it: %w", nats.ErrTimeout)
	}
	return consumer, err
}

// Unacked returns how many messages the consumer is waiting to have acked.
func (d *Durable) Unacked(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	consumer, err := d.Stream.client.js.Consumer(ctx, d.Stream.name, d.Config.Durable)
	if err != nil {
		return 0, fmt.Errorf("consumer %s of stream %s: %w", d.Config.Durable, d.Stream.name, d.Stream.client.Explain(err))
	}
	return consumer.CachedInfo().NumAckPending, nil
}

// Verdict is an answer to a delivery.
type Verdict string

// The answers that a delivery can get.
const (
	Ack  Verdict = "+ACK"
	Nak  Verdict = "-NAK"
	Term Verdict = "+TERM"
)

// Answer acks, naks or terms a delivery. Nothing depends on its arriving.
func (d *Durable) Answer(reply string, verdict Verdict) {
	_ = d.Stream.client.js.Conn().Publish(reply, []byte(verdict))
}
