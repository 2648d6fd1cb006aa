package store

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
)

// Claim is a shard's next mark, to be stored only if its last is still at Previous.
type Claim struct {
	Shard    int
	Previous uint64
	Mark     *mark.Mark
}

// Commit stores the messages and then the marks, if every claim holds. It returns
// the sequence of the last mark.
//
// After ErrConflict nothing is stored. After any other error all may be, or the
// first few messages, or none: see [Store.Mark] and [Store.CountTorn].
func (s *Store) Commit(ctx context.Context, messages []*nats.Msg, claims []Claim) (uint64, error) {
	least := s.leastMark(messages)
	for _, claim := range claims {
		data, err := claim.Mark.Encode()
		if err != nil {
			return 0, err
		}
		data = append(data, bytes.Repeat([]byte(" "), max(least-len(data), 0))...)
		messages = append(messages, &nats.Msg{Subject: names.Mark(s.Spec.Name, claim.Shard), Data: data, Header: nats.Header{
			jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(claim.Previous, 10)},
			jetstream.MsgRollup:                 {jetstream.MsgRollupSubject}, // it replaces the one before
			jetstream.MsgTTLHeader:              {"never"},                    // and outlives a max_age that someone sets
		}})
	}
	if len(messages) == 1 {
		return s.Publish(ctx, messages[0]) // a batch costs a file sync
	}
	return s.publishBatch(ctx, messages)
}

// leastMark is the size that the marks of a batch are padded to. A server that restarts
// tries the rest of a torn batch, and under an account's limit it keeps whichever messages
// fit. A mark that is no smaller than any of them then fits only if they all did.
func (s *Store) leastMark(messages []*nats.Msg) (size int) {
	if !s.limited || s.replicas > 1 {
		return 0
	}
	for _, msg := range messages {
		size = max(size, msg.Size())
	}
	return min(size, s.MaxMessage()*2/3) // it must still fit an API answer
}

// Mark returns a shard's mark and its sequence, or ErrNotFound. The sequence is
// also returned with a mark that cannot be decoded.
func (s *Store) Mark(ctx context.Context, shard int) (*mark.Mark, uint64, error) {
	e, err := s.Last(ctx, names.OutStream(s.Spec.Name), names.Mark(s.Spec.Name, shard))
	if err != nil {
		return nil, 0, err
	}
	m, err := mark.Decode(e.Data)
	if err == nil && len(m.Counts.Sources) != len(s.Spec.Sources)+1 {
		return nil, e.Seq, fmt.Errorf("%w: it is of a join with other sources", mark.ErrUnreadable)
	}
	return m, e.Seq, err
}

// Mark is [Store.Mark] for this shard.
func (s *Shard) Mark(ctx context.Context) (*mark.Mark, uint64, error) {
	return s.store.Mark(ctx, s.number)
}
