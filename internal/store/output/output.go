// Package output is a join's output stream. It holds the rows, the dead letters, and for each
// shard a mark: a message that says how far into its log the shard has got. Output is stored
// only on the condition that the shard's last mark is its writer's, and output past the last mark is
// counted and not made again. That is what makes each row appear exactly once.
package output

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

// Stream is a join's output stream.
type Stream struct {
	join    *catalog.Join
	stream  natsx.Stream
	batcher *natsx.Batcher
	// mayUpdate says that this process may change the stream's config.
	mayUpdate bool
}

// batchPrefix starts the id of each batch. It tells [Stream.CountTorn] that the batch left out the
// rows that were already stored, which batches of the first version did not.
const batchPrefix = "jj-"

// New returns a join's output stream. mayUpdate allows it to take a max_age off the stream.
func New(join *catalog.Join, mayUpdate bool) *Stream {
	stream := join.NATS.Stream(names.OutStream(join.Spec.Name))
	return &Stream{join, stream, stream.Batcher(batchPrefix), mayUpdate}
}

// Claim is a shard's next mark. It holds if the shard's last mark is still at the sequence Previous,
// which shows that no other worker has committed for the shard since.
type Claim struct {
	Shard    int
	Previous uint64
	Mark     *mark.Mark
}

// Commit stores the messages and then the marks, if every claim holds. It returns
// the sequence of the last mark.
//
// After ErrConflict nothing is stored. After any other error all may be, or the
// first few messages, or none: see [Stream.Mark] and [Stream.CountTorn].
func (s *Stream) Commit(ctx context.Context, messages []*nats.Msg, claims []Claim) (uint64, error) {
	least := s.leastMark(messages)
	for _, claim := range claims {
		data, err := claim.Mark.Encode()
		if err != nil {
			return 0, err
		}
		data = append(data, bytes.Repeat([]byte(" "), max(least-len(data), 0))...)
		messages = append(messages, &nats.Msg{Subject: names.Mark(s.join.Spec.Name, claim.Shard), Data: data, Header: nats.Header{
			jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(claim.Previous, 10)},
			jetstream.MsgRollup:                 {jetstream.MsgRollupSubject}, // it replaces the one before
			jetstream.MsgTTLHeader:              {"never"},                    // and outlives a max_age that someone sets
		}})
	}
	if len(messages) == 1 {
		return s.join.NATS.Publish(ctx, messages[0]) // a batch costs a file sync
	}
	return s.batcher.Publish(ctx, messages)
}

// leastMark returns the size that the marks of a batch are padded to, so that a mark is never stored
// without its rows. A server that restarts tries to store the rest of an unfinished batch, and under
// an account's limit it keeps whichever messages fit. A mark that is as large as the largest message
// fits only if every message before it did.
func (s *Stream) leastMark(messages []*nats.Msg) (size int) {
	if !s.join.NATS.StorageLimited() || s.join.Replicas > 1 {
		return 0
	}
	for _, msg := range messages {
		size = max(size, msg.Size())
	}
	return min(size, s.join.MaxMessage()*2/3) // it must still fit an API answer
}

// Abandon frees the slot that a failed batch holds on the server. A stream has only 50 slots, and a
// batch that was stored in part keeps its slot until the server restarts. Abandon fails unless the
// storage has room for a message.
func (s *Stream) Abandon(ctx context.Context, shard int, batch string) error {
	return s.batcher.Abort(ctx, batch, names.Mark(s.join.Spec.Name, shard), nil)
}

// OutOfRoom reports whether the storage is known to be full. It stores nothing.
func (s *Stream) OutOfRoom(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second) // a user who may not publish gets no answer
	defer cancel()
	return errors.Is(s.batcher.Abort(ctx, "probe", names.Mark(s.join.Spec.Name, 0), make([]byte, min(4<<10, s.join.MaxMessage()/2))), natsx.ErrFull)
}
