package natsx

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// readerPrefix starts the name of each reader. A reader is a consumer that lasts for one read or
// scan, and has no effect on other consumers.
const readerPrefix = "jetjoin-"

// readerIdle is how long a reader outlives a process that was killed. Unless it is set, a reader
// takes its stream's limit, which may be hours, and meanwhile counts against max_consumers.
const readerIdle = 5 * time.Second

// openReader creates a reader whose first message is the one that a query asks for.
func (s Stream) openReader(ctx context.Context, q query) (jetstream.Consumer, error) {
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
	if len(q.anyOf) > 1 {
		config.FilterSubjects = q.anyOf
	} else if filter := cmp.Or(append(q.anyOf, q.LastFor, q.NextFor)...); filter != ">" {
		config.FilterSubject = filter
	}
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
	defer cancel()
	consumer, err := s.client.js.CreateConsumer(ctx, s.name, config)
	if IsRefusal(err, codeIdleTooLong) {
		config.InactiveThreshold = 0
		consumer, err = s.client.js.CreateConsumer(ctx, s.name, config)
	}
	if IsRefusal(err, CodeNoTier) { // the account may have a tier only for the stream's replicas
		var info *jetstream.StreamInfo
		if info, err = s.Info(ctx); err != nil {
			return nil, err
		}
		config.Replicas = info.Config.Replicas
		consumer, err = s.client.js.CreateConsumer(ctx, s.name, config)
	}
	return consumer, s.client.explainConsumer(err)
}

func (s Stream) closeReader(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if s.client.Connected() {
		_ = s.client.js.DeleteConsumer(ctx, s.name, name) // else it expires by itself
	}
}

// Count returns how many messages at or after a sequence match a filter.
func (s Stream) Count(ctx context.Context, filter string, seq uint64) (uint64, error) {
	reader, err := s.openReader(ctx, query{Seq: seq, NextFor: filter})
	if err != nil {
		return 0, err
	}
	defer s.closeReader(ctx, reader.CachedInfo().Name)
	return reader.CachedInfo().NumPending, nil
}
