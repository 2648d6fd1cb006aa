package rival

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// batchRows leaves room for the mark.
const batchRows = store.MaxBatch - 1

// batch is rows to commit, and the messages to ack once they are stored.
type batch struct {
	rows []*nats.Msg
	read []jetstream.Msg
}

// Relay does the broker's share of an exactly-once join and nothing else: it
// commits each left record as a row in full atomic batches, and acks every
// message. Reading, committing and acking overlap.
func Relay(ctx context.Context, job Job) error {
	full, stored := make(chan batch, 2), make(chan batch, 2)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(full)
		return gather(ctx, job, full)
	})
	group.Go(func() error {
		defer close(stored)
		return commit(ctx, job, full, stored)
	})
	group.Go(func() error { return ack(stored) })
	return group.Wait()
}

func gather(ctx context.Context, job Job, full chan<- batch) error {
	group, ctx := errgroup.WithContext(ctx)
	for shard := range workload.Shards {
		group.Go(func() error { return gatherShard(ctx, job, shard, full) })
	}
	return group.Wait()
}

func gatherShard(ctx context.Context, job Job, shard int, full chan<- batch) error {
	left, out := subjects.In(job.Join, shard, workload.Left), subjects.Out(job.Join, shard)
	blank := bytes.Repeat([]byte{' '}, job.Workload.RowBytes())
	key := []string{"123456789"} // as long as a real one, which only parsing would find
	var b batch
	err := job.drain(ctx, shard, func(msg jetstream.Msg) error {
		if msg.Subject() == left {
			if len(b.rows) == batchRows {
				if err := send(ctx, full, b); err != nil {
					return err
				}
				b = batch{make([]*nats.Msg, 0, store.MaxBatch), make([]jetstream.Msg, 0, 2*store.MaxBatch)}
			}
			data := bytes.Clone(blank)
			copy(data, msg.Data())
			b.rows = append(b.rows, &nats.Msg{Subject: out, Header: nats.Header{"Join-Key": key}, Data: data})
		}
		b.read = append(b.read, msg)
		return nil
	})
	if err != nil {
		return err
	}
	return send(ctx, full, b)
}

func commit(ctx context.Context, job Job, full <-chan batch, stored chan<- batch) error {
	var previous uint64
	for b := range full {
		claim := &nats.Msg{Subject: names.Mark(job.Join, 0), Data: []byte("{}"), Header: nats.Header{
			jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(previous, 10)},
			jetstream.MsgRollup:                 {jetstream.MsgRollupSubject},
			jetstream.MsgTTLHeader:              {"never"},
		}}
		receipt, err := jetstreamext.PublishMsgBatch(ctx, job.JS, append(b.rows, claim), jetstreamext.BatchFlowControl{AckFirst: false})
		if err != nil {
			return fmt.Errorf("committing: %w", err)
		}
		previous = receipt.Sequence
		if err := send(ctx, stored, b); err != nil {
			return err
		}
	}
	return nil
}

func ack(stored <-chan batch) error {
	for b := range stored {
		for _, msg := range b.read {
			if err := msg.Ack(); err != nil {
				return err
			}
		}
	}
	return nil
}

func send(ctx context.Context, to chan<- batch, b batch) error {
	select {
	case to <- b:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
