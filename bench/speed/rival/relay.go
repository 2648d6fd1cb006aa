package rival

import (
	"context"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// Relay does the broker's share of an exactly-once join and nothing else: it
// commits each left record as a row in full atomic batches, and then acks every
// message. Each shard has a commit of its own in flight.
func Relay(ctx context.Context, job Job) error {
	group, ctx := errgroup.WithContext(ctx)
	for shard := range workload.Shards {
		group.Go(func() error { return job.relayShard(ctx, shard) })
	}
	return group.Wait()
}

func (j Job) relayShard(ctx context.Context, shard int) error {
	left, out := subjects.In(j.Join, shard, workload.Left), j.output(shard)
	var rows [][]byte
	var read []jetstream.Msg
	settle := func() error {
		if err := out.commit(ctx, rows); err != nil {
			return err
		}
		for _, msg := range read {
			if err := msg.Ack(); err != nil {
				return err
			}
		}
		rows, read = rows[:0], read[:0]
		return nil
	}
	err := j.drain(ctx, shard, func(msg jetstream.Msg) (err error) {
		if msg.Subject() == left {
			if len(rows) == batchRows {
				err = settle()
			}
			rows = append(rows, msg.Data())
		}
		read = append(read, msg)
		return err
	})
	if err != nil {
		return err
	}
	return settle()
}
