package rival

import (
	"context"
	"fmt"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/names"
)

// skimMessages is the size of a pull, of which two are open.
const skimMessages = 8000

// RoutedRelay does the broker's share of an exactly-once join with from, and nothing
// else. It reads the sources' own streams without acks, writes no log, and commits each
// left record as a row in full atomic batches, several at once.
func RoutedRelay(ctx context.Context, job Job) error {
	records := make(chan [][]byte, workload.Shards)
	group, ctx := errgroup.WithContext(ctx)
	rightRead := make(chan struct{})
	group.Go(func() error {
		defer close(rightRead)
		return job.skim(ctx, workload.Right, func([]byte) error { return nil })
	})
	group.Go(func() error {
		defer close(records)
		var gathered [][]byte
		pass := func() error {
			select {
			case records <- gathered:
				gathered = make([][]byte, 0, batchRows)
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		err := job.skim(ctx, workload.Left, func(record []byte) (err error) {
			if len(gathered) == batchRows {
				err = pass()
			}
			gathered = append(gathered, record)
			return err
		})
		if err != nil {
			return err
		}
		<-rightRead // the last row ends the timed span
		return pass()
	})
	for shard := range workload.Shards {
		group.Go(func() error {
			out := job.output(shard)
			for batch := range records {
				if err := out.commit(ctx, batch); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// skim hands each record of a source's stream to handle. It pulls by itself, because
// the client's consumers spend more on each message.
func (j Job) skim(ctx context.Context, source string, handle func([]byte) error) error {
	stream, nc := names.FromStream(j.Join, source), j.JS.Conn()
	consumer, err := j.JS.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1})
	if err != nil {
		return fmt.Errorf("reading stream %s: %w", stream, err)
	}
	info := consumer.CachedInfo()
	inbox, arrived := nc.NewInbox(), make(chan *nats.Msg, 2*skimMessages)
	sub, err := nc.ChanSubscribe(inbox, arrived)
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // it fails only if the connection is closed

	next := jetstream.DefaultAPIPrefix + "CONSUMER.MSG.NEXT." + stream + "." + info.Name
	for read, asked, all := 0, 0, int(info.NumPending); read < all; read++ {
		if more := min(skimMessages, all-asked); more > 0 && asked-read <= skimMessages {
			if err := nc.PublishRequest(next, inbox, strconv.AppendInt(nil, int64(more), 10)); err != nil {
				return err
			}
			asked += more
		}
		select {
		case msg := <-arrived:
			if msg.Reply == "" {
				return fmt.Errorf("reading stream %s: the server says %v", stream, msg.Header)
			}
			if err := handle(msg.Data); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
