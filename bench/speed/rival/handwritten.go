package rival

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

type record struct {
	ID   int64  `json:"id"`
	Text string `json:"text"`
}

type row struct {
	ID    int64  `json:"id"`
	Left  string `json:"left"`
	Right string `json:"right"`
}

// half is a record that waits, un-acked, for its partner.
type half struct {
	text string
	msg  jetstream.Msg
}

// HandWritten is the joiner that one would write in an afternoon: a goroutine
// and a map a shard, publish and wait, then ack. It has no timeouts, and a crash
// would lose or repeat rows.
func HandWritten(ctx context.Context, job Job) error {
	group, ctx := errgroup.WithContext(ctx)
	for shard := range workload.Shards {
		group.Go(func() error { return joinShard(ctx, job, shard) })
	}
	return group.Wait()
}

func joinShard(ctx context.Context, job Job, shard int) error {
	left, out := subjects.In(job.Join, shard, workload.Left), subjects.Out(job.Join, shard)
	waiting := map[int64]half{}
	return job.drain(ctx, shard, func(msg jetstream.Msg) error {
		var rec record
		if err := json.Unmarshal(msg.Data(), &rec); err != nil {
			return err
		}
		partner, found := waiting[rec.ID]
		if !found {
			waiting[rec.ID] = half{rec.Text, msg}
			return nil
		}
		delete(waiting, rec.ID)

		joined := row{ID: rec.ID, Left: partner.text, Right: rec.Text}
		if msg.Subject() == left {
			joined.Left, joined.Right = joined.Right, joined.Left
		}
		data, err := json.Marshal(joined)
		if err != nil {
			return err
		}
		if _, err := job.JS.Publish(ctx, out, data); err != nil {
			return err
		}
		return errors.Join(partner.msg.Ack(), msg.Ack())
	})
}
