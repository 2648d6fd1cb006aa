package store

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
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/jetjoin/jetjoin/internal/names"
)

const (
	// MaxBatch is how many messages a server takes in one atomic batch, unless its
	// operator has lowered that.
	MaxBatch = 1000
	// BatchOverhead is room for the headers that a batch adds to each message.
	BatchOverhead = 128
)

// batchPrefix starts the id of a batch whose sender leaves out what is stored already.
const batchPrefix = "jj-"

// BatchError is the failure of an atomic batch.
type BatchError struct {
	// ID is for [Store.Abandon].
	ID string
	// Limit, unless zero, is the most messages that this server takes in a batch.
	Limit int
	Err   error
}

func (e *BatchError) Error() string { return e.Err.Error() }
func (e *BatchError) Unwrap() error { return e.Err }

// publishBatch does what jetstreamext does, but for two things that a full store
// needs: it tells the batch's id, and why a message before the last was refused.
func (s *Store) publishBatch(ctx context.Context, messages []*nats.Msg) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	id := batchPrefix + rand.Text()[:17]
	seq, err := s.sendBatch(ctx, id, messages)
	if err == nil {
		return seq, nil
	}
	failure := &BatchError{ID: id, Err: fmt.Errorf("committing to stream %s: %w", names.OutStream(s.Spec.Name), s.Explain(err))}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == codeBatchTooLarge {
		_, size, _ := strings.Cut(refusal.Description, ": ")
		failure.Limit, _ = strconv.Atoi(size) // without it, batches shrink by trial
	}
	return 0, failure
}

func (s *Store) sendBatch(ctx context.Context, id string, messages []*nats.Msg) (uint64, error) {
	nc := s.JS.Conn()
	replies := make(chan *nats.Msg, 2) // SubscribeSync would make room for 65,536
	inbox, err := nc.ChanSubscribe(nc.NewInbox(), replies)
	if err != nil {
		return 0, err
	}
	defer inbox.Unsubscribe() //nolint:errcheck // it fails only if the connection is closed

	if err := s.writeBatch(id, messages, inbox.Subject); err != nil {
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

func (s *Store) writeBatch(id string, messages []*nats.Msg, inbox string) error {
	s.batching.Lock()
	defer s.batching.Unlock()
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
		if err := s.JS.Conn().PublishMsg(&next); err != nil {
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

// Abandon frees the slot that a failed batch holds. A stream has only 50, and one
// that was torn keeps its own until the server restarts. It needs room for a message.
func (s *Store) Abandon(ctx context.Context, shard int, batch string) error {
	return s.sendOutOfTurn(ctx, shard, batch, nil)
}

// OutOfRoom reports whether the storage is known to be full. It stores nothing.
func (s *Store) OutOfRoom(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // a user who may not publish gets no answer
	defer cancel()
	return errors.Is(s.sendOutOfTurn(ctx, 0, "probe", make([]byte, min(4<<10, s.MaxMessage()/2))), ErrFull)
}

// sendOutOfTurn sends a message of a batch that the server must refuse. If there is
// room for the message, it drops the batch.
func (s *Store) sendOutOfTurn(ctx context.Context, shard int, batch string, data []byte) error {
	_, err := s.Publish(ctx, &nats.Msg{Subject: names.Mark(s.Spec.Name, shard), Data: data, Header: nats.Header{
		jetstreamext.BatchIDHeader: {batch}, jetstreamext.BatchSeqHeader: {"0"},
	}})
	if _, refused := errors.AsType[*jetstream.APIError](err); refused && !errors.Is(err, ErrFull) && !IsTransient(err) {
		return nil
	}
	return err
}
