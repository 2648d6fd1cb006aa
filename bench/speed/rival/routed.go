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
				gathered = make([][]byte, 0, store.MaxBatch)
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		err := job.skim(ctx, workload.Left, func(record []byte) (err error) {
			if len(gathered) == store.MaxBatch-1 { // which leaves room for the mark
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
		group.Go(func() error { return job.commitAs(ctx, shard, records) })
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

// commitAs commits records as the rows of a shard, each batch under that shard's mark.
func (j Job) commitAs(ctx context.Context, shard int, batches <-chan [][]byte) error {
	out, blank := subjects.Out(j.Join, shard), bytes.Repeat([]byte{' '}, j.Workload.RowBytes())
	nc := j.JS.Conn()
	row := &nats.Msg{Subject: out, Data: bytes.Clone(blank), Header: nats.Header{
		"Join-Key":                  {"123456789"}, // as long as a real one, which only parsing would find
		jetstreamext.BatchIDHeader:  {""},
		jetstreamext.BatchSeqHeader: {""},
	}}
	id, place := row.Header[jetstreamext.BatchIDHeader], row.Header[jetstreamext.BatchSeqHeader]
	var previous uint64
	for records := range batches {
		id[0] = fmt.Sprintf("%d-%d", shard, previous)
		for i, record := range records {
			copy(row.Data[copy(row.Data, record):], blank)
			place[0] = strconv.Itoa(i + 1)
			if err := nc.PublishMsg(row); err != nil {
				return err
			}
		}
		ack, err := j.JS.PublishMsg(ctx, &nats.Msg{Subject: names.Mark(j.Join, shard), Data: []byte("{}"), Header: nats.Header{
			jetstreamext.BatchIDHeader:     id,
			jetstreamext.BatchSeqHeader:    {strconv.Itoa(len(records) + 1)},
			jetstreamext.BatchCommitHeader: {"1"},
			jetstream.MsgRollup:            {jetstream.MsgRollupSubject},
			jetstream.MsgTTLHeader:         {"never"},
		}}, jetstream.WithExpectLastSequencePerSubject(previous))
		if err != nil {
			return fmt.Errorf("committing: %w", err)
		}
		previous = ack.Sequence
	}
	return nil
}
