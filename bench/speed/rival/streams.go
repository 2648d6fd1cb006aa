package rival

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

const (
	// skimMessages is the size of a pull, of which two are open.
	skimMessages = 8000
	// patience is how long a row may go without an answer.
	patience = time.Minute
)

// StreamsRelay does the broker's share of a join from a user's streams to a user's stream, and
// nothing else. It reads both sources without acks, and publishes each left record as a row, with
// the id and the key that a forwarded row has. It has thousands of rows in flight, and stores no progress.
func StreamsRelay(ctx context.Context, job Job) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	js, err := jetstream.New(job.JS.Conn(), jetstream.WithPublishAsyncTimeout(patience),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) { fail(err) }))
	if err != nil {
		return err
	}
	defer js.CleanupPublisher()
	rightRead := make(chan struct{})
	go func() {
		defer close(rightRead)
		if err := job.skim(ctx, workload.Right, func([]byte, int) error { return nil }); err != nil {
			fail(err)
		}
	}()
	subject, blank := workload.UserSubject(job.Join, workload.Target), bytes.Repeat([]byte{' '}, job.Workload.RowBytes())
	err = job.skim(ctx, workload.Left, func(record []byte, toCome int) error {
		if toCome == 0 {
			<-rightRead // the last row ends the timed span
		}
		row, key := bytes.Clone(blank), strconv.Itoa(toCome)
		copy(row, record)
		header := nats.Header{"Join-Key": {key}, jetstream.MsgIDHeader: {"relay.1700000000000000000." + key}}
		_, err := js.PublishMsgAsync(&nats.Msg{Subject: subject, Header: header, Data: row}, jetstream.WithStallWait(patience))
		return err
	})
	if err != nil {
		return err
	}
	select {
	case <-js.PublishAsyncComplete():
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// skim hands each record of a source's stream to handle, with the number still to come. It pulls by itself, because
// the client's consumers spend more on each message.
func (j Job) skim(ctx context.Context, source string, handle func(record []byte, toCome int) error) error {
	stream, nc := workload.UserStream(j.Join, source), j.JS.Conn()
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
			if err := handle(msg.Data, all-read-1); err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
