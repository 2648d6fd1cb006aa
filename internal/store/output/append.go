package output

import (
	"context"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
)

// Append stores one message of rows, or one dead letter, ahead of the mark that is to cover it. It does so only
// if the shard's last mark is still at the sequence previous. Until [Stream.Commit] has stored the next mark,
// [Stream.CountTorn] counts the message.
//
// After ErrConflict the message is not stored. After any other error it may be, or may yet be.
func (s *Stream) Append(ctx context.Context, msg *nats.Msg, shard int, previous uint64) error {
	header := make(nats.Header, len(msg.Header)+2)
	maps.Copy(header, msg.Header)
	header[jetstream.ExpectedLastSubjSeqHeader] = []string{strconv.FormatUint(previous, 10)}
	header[jetstream.ExpectedLastSubjSeqSubjHeader] = []string{names.Mark(s.join.Spec.Name, shard)}
	_, err := s.join.NATS.Publish(ctx, &nats.Msg{Subject: msg.Subject, Header: header, Data: msg.Data})
	return err
}

// CanAppend reports whether a message has room for the headers that [Stream.Append] adds. They take more than
// those of a batch.
func (s *Stream) CanAppend(msg *nats.Msg) bool {
	const room = 160 // for all but the join's name
	return msg.Size()+room+len(s.join.Spec.Name) <= s.join.MaxMessage()
}

// isAppended reports whether [Stream.Append] stored a message.
func (s *Stream) isAppended(e *shardlog.Entry) bool {
	shard, ok := names.ShardOf(s.join.Spec.Name, e.Subject)
	return ok && nats.Header(e.Header).Get(jetstream.ExpectedLastSubjSeqSubjHeader) == names.Mark(s.join.Spec.Name, shard)
}
