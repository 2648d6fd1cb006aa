// Package rival has the programs that jetjoin is measured against on NATS. [StreamsRelay] reads and
// writes a user's streams. The others read a join's logs and write to its output stream.
package rival

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// pullMessages keeps a consumer from waiting on its next pull.
const pullMessages = 4000

// Job is a backlog of one record a message. A rival returns when it has read it all.
type Job struct {
	JS       jetstream.JetStream
	Join     string
	Workload workload.Workload
}

// drain hands each message of a shard's log to handle, through the durable
// consumer that jetjoin uses too.
func (j Job) drain(ctx context.Context, shard int, handle func(jetstream.Msg) error) error {
	consumer, err := j.JS.Consumer(ctx, subjects.InStream(j.Join, shard), subjects.Consumer)
	if err != nil {
		return fmt.Errorf("finding the consumer of shard %d: %w", shard, err)
	}
	messages, err := consumer.Messages(jetstream.PullMaxMessages(pullMessages))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for range consumer.CachedInfo().NumPending {
		msg, err := messages.Next()
		if err != nil {
			return fmt.Errorf("reading shard %d: %w", shard, err)
		}
		if err := handle(msg); err != nil {
			return err
		}
	}
	return nil
}
