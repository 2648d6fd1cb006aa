package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
)

const (
	// These limit a window: a group of messages that are sent without waiting for replies.
	windowMessages, windowBytes = 2048, 4 << 20
	replyTimeout                = 3 * time.Second
	retryPause                  = 100 * time.Millisecond
)

// Deliver returns nil once JetStream has stored a batch. It retries through elections
// and lost connections until ctx ends. It may overwrite the batch's messages.
func (p *Publisher) Deliver(ctx context.Context, batch Batch) error {
	for _, stage := range batch.Stages {
		if err := p.deliverStage(ctx, stage); err != nil {
			return err
		}
	}
	return nil
}

// deliverStage sends messages a window at a time, and waits until each window is stored before
// sending the next. That limits how far a retry can reorder the messages.
func (p *Publisher) deliverStage(ctx context.Context, messages []*nats.Msg) error {
	for len(messages) > 0 {
		n, size := 0, 0
		for ; n < min(len(messages), windowMessages) && size < windowBytes; n++ {
			msg := messages[n]
			if size += len(msg.Data); p.compresses {
				msg.Data = shardlog.CompressPack(msg.Header, msg.Data)
			}
		}
		if err := p.deliverWindow(ctx, messages[:n]); err != nil {
			return err
		}
		messages = messages[n:]
	}
	return nil
}

func (p *Publisher) deliverWindow(ctx context.Context, window []*nats.Msg) error {
	var sent doubt
	for tries := 1; ; tries++ {
		var err error
		if window, err = p.try(ctx, window, &sent); err == nil {
			return nil
		}
		// No stream answers during an election, but the same error comes if the stream has been
		// deleted.
		if errors.Is(err, jetstream.ErrNoStreamResponse) && tries%10 == 0 {
			if missing := p.checkStreams(ctx); missing != nil {
				err = missing
			}
		}
		if ctx.Err() != nil || !natsx.IsTransient(err) {
			return err
		}
		p.logger.Warn("publishing failed and will be tried again", "messages", len(window), "error", err)
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return fmt.Errorf("%w, after: %w", ctx.Err(), err)
		}
	}
}

// doubt is the span of time in which messages were sent that may have been stored although no reply
// came.
type doubt struct{ first, last time.Time }

// withoutStored removes the messages that are already stored from a retry. It looks for them only
// once the streams may have forgotten their ids, and so might store them twice.
func (p *Publisher) withoutStored(ctx context.Context, messages []*nats.Msg, sent *doubt) ([]*nats.Msg, error) {
	const margin = 10 * time.Second // for the way to the server, and for clocks that differ in a cluster
	if sent.first.IsZero() || time.Since(sent.first) < p.recognised/2 {
		return messages, nil
	}
	unstored, err := p.store.Fed.Unstored(ctx, messages, sent.first.Add(-margin), sent.last.Add(margin))
	if natsx.IsTransient(err) || ctx.Err() != nil {
		return messages, cmp.Or(err, ctx.Err())
	} else if err != nil {
		p.logger.Warn("cannot look for messages whose replies were lost, so they may be stored twice", "messages", len(messages), "error", err)
		unstored = messages
	}
	*sent = doubt{}
	return unstored, nil
}

// try sends each message once. It returns the messages that are not known to be stored, and the
// most serious of their errors.
func (p *Publisher) try(ctx context.Context, messages []*nats.Msg, sent *doubt) (failed []*nats.Msg, reason error) {
	fail := func(msg *nats.Msg, err error) {
		failed = append(failed, msg)
		if reason == nil || natsx.IsTransient(reason) {
			reason = fmt.Errorf("publishing to %s: %w", msg.Subject, p.store.NATS.Explain(err))
		}
	}
	// Messages queued during an outage would go out on top of their own retries.
	if p.async.Conn().IsReconnecting() {
		return messages, nats.ErrConnectionReconnecting
	}
	messages, err := p.withoutStored(ctx, messages, sent)
	if err != nil {
		return messages, err
	}
	if sent.last = time.Now(); sent.first.IsZero() {
		sent.first = sent.last
	}
	var replies []jetstream.PubAckFuture
	var refusal error
	for _, msg := range messages {
		reply, err := p.async.PublishMsgAsync(msg, jetstream.WithRetryAttempts(0))
		if refusal = err; err != nil {
			break
		}
		replies = append(replies, reply)
	}
	for i, reply := range replies {
		select {
		case <-reply.Ok():
		case err := <-reply.Err():
			fail(messages[i], err)
		case <-ctx.Done():
			return messages, ctx.Err()
		}
	}
	for _, unsent := range messages[len(replies):] {
		fail(unsent, refusal)
	}
	return failed, reason
}

func (p *Publisher) checkStreams(ctx context.Context) error {
	for _, origin := range p.store.StreamsRead() {
		if spec.CheckFed(p.store.Spec, origin.Input) != nil {
			continue
		}
		info, err := p.store.NATS.Stream(origin.Stream).Info(ctx)
		if err != nil {
			return err
		}
		if len(info.Config.Subjects) == 0 {
			return fmt.Errorf("stream %s only copies other streams, so nothing can be published to it", origin.Stream)
		}
	}
	return p.store.Streams.Repair(ctx)
}
