//go:build unix

package main

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// backlog is a join in JetStream.
type backlog struct {
	*store.Store
	JS   jetstream.JetStream
	file []byte
}

// create makes a join's streams, and leaves them empty.
func (h *heat) create(ctx context.Context, w workload.Workload, layout workload.Layout) (*backlog, error) {
	return h.createJoin(ctx, w.JoinFile(h.nextName(), layout, h.cluster.Size()))
}

func (h *heat) nextName() string {
	h.joins++
	return fmt.Sprintf("speed%d", h.joins)
}

func (h *heat) createJoin(ctx context.Context, file []byte) (*backlog, error) {
	spec, err := join.Parse(file)
	if err != nil {
		return nil, err
	}
	s, err := store.Await(ctx, h.js, spec, provision.Create, nil, slog.Default())
	if err != nil {
		return nil, err
	}
	b := &backlog{s, h.js, file}
	return b, b.createConsumers(ctx)
}

// createConsumers gives every contender the same durable consumers, and keeps
// their elections out of the timed span. The logs must be empty.
func (b *backlog) createConsumers(ctx context.Context) error {
	for shard := range b.Spec.Shards {
		_, stop, err := b.Shard(shard).Follow(ctx, 1)
		for natsx.IsTransient(err) && sleep(ctx, pollTime) == nil {
			_, stop, err = b.Shard(shard).Follow(ctx, 1)
		}
		if err != nil {
			return err
		}
		stop()
	}
	return nil
}

func (b *backlog) fill(ctx context.Context, w workload.Workload, pack int) error {
	return b.feed(ctx, pack, w.Order(), workload.Source, w.AppendRecord)
}

// feed publishes the records with the given numbers.
func (b *backlog) feed(ctx context.Context, pack int, numbers iter.Seq[int], source func(n int) string, appendRecord func([]byte, int) []byte) error {
	// Each call to Publish ends with messages that are not full, so calls are large.
	const callBytes = 16 << 20
	feeder, err := feed.New(ctx, b.JS, b.Spec, feed.Options{Pack: pack})
	if err != nil {
		return err
	}
	defer feeder.Close()
	var records []feed.Record
	var data []byte
	for n := range numbers {
		start := len(data)
		data = appendRecord(data, n)
		records = append(records, feed.Record{Source: source(n), Data: data[start:]})
		if len(data) >= callBytes {
			if err := feeder.Publish(ctx, records...); err != nil {
				return err
			}
			records, data = records[:0], data[:0]
		}
	}
	return feeder.Publish(ctx, records...)
}

// reset leaves the join as it was just after fill.
func (b *backlog) reset(ctx context.Context) error {
	var filled []string
	if !b.Spec.Routed() {
		for shard := range b.Spec.Shards {
			filled = append(filled, subjects.InStream(b.Spec.Name, shard))
		}
	}
	for _, stream := range provision.Configs(b.Spec) {
		var err error
		if slices.Contains(filled, stream.Name) {
			_, err = b.JS.ResetConsumerToSequence(ctx, stream.Name, subjects.Consumer, 1)
		} else {
			err = b.JS.DeleteStream(ctx, stream.Name)
		}
		if err != nil {
			return fmt.Errorf("resetting stream %s: %w", stream.Name, err)
		}
	}
	if _, err := store.Await(ctx, b.JS, b.Spec, provision.Create, nil, slog.Default()); err != nil || !b.Spec.Routed() {
		return err
	}
	return b.createConsumers(ctx)
}

// remove deletes the join's own streams.
func (b *backlog) remove(ctx context.Context) error {
	var group errgroup.Group
	for _, stream := range provision.Configs(b.Spec) {
		group.Go(func() error { return b.JS.DeleteStream(ctx, stream.Name) })
	}
	return group.Wait()
}

// checkRows returns when the last row was stored, if the rows are those expected.
func (b *backlog) checkRows(ctx context.Context, rows workload.Checker) (last time.Time, _ error) {
	for msg, err := range b.NATS.Scan(ctx, b.output(subjects.Rows(b.Spec.Name))) {
		if err != nil {
			return last, err
		}
		if err := rows.AddLines(row.Text(msg.Header, msg.Data)); err != nil {
			return last, err
		}
		last = msg.Stamp
	}
	return last, rows.Complete()
}

func (b *backlog) checkDeadLetters(ctx context.Context, strays *workload.Tally) error {
	for msg, err := range b.NATS.Scan(ctx, b.output(subjects.DeadLetters(b.Spec.Name))) {
		if err != nil {
			return err
		}
		l, err := deadletter.Decode(msg.Data)
		if err != nil {
			return err
		}
		if l.Reason != join.TimedOut {
			return fmt.Errorf("unexpected dead letter %s", msg.Data)
		}
		if _, err := strays.Add(l.Record); err != nil {
			return err
		}
	}
	return strays.Complete()
}

// output spans all that is stored now. Only [store.Forever] would wait for more.
func (b *backlog) output(filter string) natsx.Span {
	return natsx.Span{Stream: subjects.OutStream(b.Spec.Name), Filter: filter, To: natsx.Forever - 1}
}
