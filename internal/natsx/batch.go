package natsx

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
)

const (
	// MaxBatch is how many messages a server takes in one atomic batch, unless its
	// operator has lowered that.
	MaxBatch = 1000
	// BatchOverhead is room for the headers that a batch adds to each message.
	BatchOverhead = 128
)

// Batcher publishes atomic batches to a stream. It is safe for concurrent use.
type Batcher struct {
	stream Stream
	prefix string
	// writing is held while a batch is written, so that a batcher takes at most one of the
	// 50 slots that a stream has for unfinished batches.
	writing sync.Mutex
}

// Batcher returns a batcher whose batches have ids that start with a prefix.
func (s Stream) Batcher(prefix string) *Batcher { return &Batcher{stream: s, prefix: prefix} }

// BatchError is the failure of an atomic batch.
type BatchError struct {
	// ID is for [Batcher.Abort].
	ID string
	// Limit, unless zero, is the most messages that this server takes in a batch.
	Limit int
	Err   error
}

func (e *BatchError) Error() string { return e.Err.Error() }
func (e *BatchError) Unwrap() error { return e.Err }

// Publish stores all the messages or none, and returns the sequence of the last. Its error is a
// [*BatchError]. After a timeout, or if the storage fills up, the first few messages may be stored.
//
// jetstreamext can publish batches too, but it does not tell the id of a batch that failed, nor why
// a message before the last was refused. Recovering from a full storage takes both.
func (b *Batcher) Publish(ctx context.Context, messages []*nats.Msg) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	id := b.prefix + rand.Text()[:17]
	seq, err := b.send(ctx, id, messages)
	if err == nil {
		return seq, nil
	}
	failure := &BatchError{ID: id, Err: fmt.Errorf("committing to stream %s: %w", b.stream.name, b.stream.client.Explain(err))}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == codeBatchTooLarge {
		_, size, _ := strings.Cut(refusal.Description, ": ")
		failure.Limit, _ = strconv.Atoi(size) // without it, batches shrink by trial
	}
	return 0, failure
}

func (b *Batcher) send(ctx context.Context, id string, messages []*nats.Msg) (uint64, error) {
	nc := b.stream.client.js.Conn()
	replies := make(chan *nats.Msg, 2) // SubscribeSync would make room for 65,536
	inbox, err := nc.ChanSubscribe(nc.NewInbox(), replies)
	if err != nil {
		return 0, err
	}
	defer inbox.Unsubscribe() //nolint:errcheck // it fails only if the connection is closed

	if err := b.write(id, messages, inbox.Subject); err != nil {
		return 0, err
	}
	for {
		select {
		case reply := <-replies:
			if reply.Header.Get("Status") == "503" {
				return 0, nats.ErrNoResponders
			}
			if len(reply.Data) > 0 { // an empty one says only that a message was taken in
				return readAck(reply.Data)
			}
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (b *Batcher) write(id string, messages []*nats.Msg, inbox string) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	largest := slices.MaxFunc(messages, func(a, b *nats.Msg) int { return len(a.Data) - len(b.Data) })
	next, ids, place := nats.Msg{Header: nats.Header{}}, []string{id}, []string{""}
	for i, msg := range messages {
		clear(next.Header)
		maps.Copy(next.Header, msg.Header)
		next.Subject, next.Reply, next.Data, place[0] = msg.Subject, "", msg.Data, strconv.Itoa(i+1)
		next.Header[jetstreamext.BatchIDHeader], next.Header[jetstreamext.BatchSeqHeader] = ids, place
		if i == len(messages)-1 {
			next.Reply, next.Header[jetstreamext.BatchCommitHeader] = inbox, []string{"1"}
		} else if msg == largest { // if any finds no room, this one does
			next.Reply = inbox
		}
		if err := b.stream.client.js.Conn().PublishMsg(&next); err != nil {
			return err
		}
	}
	return nil
}

func readAck(reply []byte) (uint64, error) {
	var ack struct {
		Error *jetstream.APIError
		Seq   uint64
	}
	if err := json.Unmarshal(reply, &ack); err != nil || ack.Error == nil {
		return ack.Seq, err
	}
	return 0, ack.Error
}

// Abort makes the server drop what it holds of a batch, by sending a message of the batch
// out of order. The message is never stored, but its subject must be one of the stream's.
// If the storage has no room for data, Abort fails with [ErrFull] and drops nothing.
func (b *Batcher) Abort(ctx context.Context, batch, subject string, data []byte) error {
	_, err := b.stream.client.Publish(ctx, &nats.Msg{Subject: subject, Data: data, Header: nats.Header{
		jetstreamext.BatchIDHeader: {batch}, jetstreamext.BatchSeqHeader: {"0"},
	}})
	if _, refused := errors.AsType[*jetstream.APIError](err); refused && !errors.Is(err, ErrFull) && !IsTransient(err) {
		return nil
	}
	return err
}
