package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// A reader is a consumer that lasts for one read or scan, and disturbs no other.
const readerPrefix = "jetjoin-"

// readerIdle is how long a reader outlives a process that was killed. Unless it is set, a reader
// takes its stream's limit, which may be hours, and meanwhile counts against max_consumers.
const readerIdle = 5 * time.Second

// codeIdleTooLong says that the stream allows a consumer less time than that.
const codeIdleTooLong jetstream.ErrorCode = 10153

// openReader creates a reader whose first message is the one that a query asks for.
func (s *Store) openReader(ctx context.Context, stream string, q query) (jetstream.Consumer, error) {
	config := jetstream.ConsumerConfig{
		Name: readerPrefix + rand.Text(), AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: readerIdle,
	}
	switch {
	case q.LastFor != "":
		config.DeliverPolicy = jetstream.DeliverLastPolicy
	case !q.StartTime.IsZero():
		config.DeliverPolicy, config.OptStartTime = jetstream.DeliverByStartTimePolicy, &q.StartTime
	case q.Seq > 0:
		config.DeliverPolicy, config.OptStartSeq = jetstream.DeliverByStartSequencePolicy, q.Seq
	}
	if filter := cmp.Or(q.LastFor, q.NextFor); filter != ">" {
		config.FilterSubject = filter
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	consumer, err := s.JS.CreateConsumer(ctx, stream, config)
	if isRefusal(err, codeIdleTooLong) {
		config.InactiveThreshold = 0
		consumer, err = s.JS.CreateConsumer(ctx, stream, config)
	}
	if isRefusal(err, codeNoTier) { // the account may have a tier only for the stream's replicas
		var info *jetstream.StreamInfo
		if info, err = s.Info(ctx, stream); err != nil {
			return nil, err
		}
		config.Replicas = info.Config.Replicas
		consumer, err = s.JS.CreateConsumer(ctx, stream, config)
	}
	return consumer, s.explainConsumer(err)
}

func (s *Store) closeReader(ctx context.Context, stream, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if s.Connected() {
		_ = s.JS.DeleteConsumer(ctx, stream, name) // else it expires by itself
	}
}

// explainConsumer is [Store.Explain] for the creation of a consumer.
func (s *Store) explainConsumer(err error) error {
	if isRefusal(err, codeTooManyConsumers) {
		return fmt.Errorf("the stream has all the consumers that max_consumers allows, and the join needs one more: "+
			"delete one, or raise the limit of the stream or the account: %w", err)
	}
	return s.Explain(err)
}
