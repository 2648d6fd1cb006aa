//go:build unix

package main

import (
	"context"
	"log"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/internal/build"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

var fedLayout = workload.Layout{Pack: 100}

// feeding is several runs of the feeder, and the records a second of what it is held against.
type feeding struct {
	feeder       costs
	worker, bare sample
}

// feeder times feeder send, beside the worker that joins what it sent and beside bare
// publishing of the same messages. The worker's rows are the check of all that was sent.
func (b *bench) feeder(ctx context.Context) error {
	program, err := build.Program(ctx, b.dir, "feeder")
	if err != nil {
		return err
	}
	t := newTable("Feeding files", slices.Concat(
		[]string{"Workload", "Replicas", "Records"}, costColumns, []string{"Worker", "To the worker", "Bare publishing", "To bare publishing"})...)
	t.note = "`feeder send --pack 100` is timed from its start to its exit, with its check of the files' order. Bare publishing has the messages ready in memory."
	defer t.print()
	for _, w := range orElse(b.workloads, workload.Basic) {
		w = b.sized(w, packed)
		in, err := b.writeFiles(w)
		if err != nil {
			return err
		}
		for _, r := range orElse(b.replicas, 1) {
			var f feeding
			for range b.runs {
				if err := f.measure(ctx, b, r, program, in, w); err != nil {
					return err
				}
			}
			t.add(slices.Concat([]string{w.Name, r.String(), count(float64(w.Size()))}, f.feeder.cells(), f.feeder.beside(f.worker), f.feeder.beside(f.bare))...)
		}
		in.remove()
	}
	return nil
}

func (f *feeding) measure(ctx context.Context, b *bench, r replicas, program string, in inputFiles, w workload.Workload) error {
	h, err := b.startHeat(ctx, r)
	if err != nil {
		return err
	}
	defer h.close()
	fed, err := h.create(ctx, w, fedLayout)
	if err != nil {
		return err
	}
	c, err := in.run(ctx, fed.file, nil, program, "send", "-s", h.url(), "--pack", strconv.Itoa(fedLayout.Pack))
	if err != nil {
		return err
	}
	bare, err := h.publishAgain(ctx, fed, w) // before the worker can trim the logs
	if err != nil {
		return err
	}
	h.backlogs[backlogKey{w, fedLayout}] = fed
	joined, err := packed.run(ctx, h, w)
	if err != nil {
		return err
	}
	log.Printf("workload %s, replicas %d: fed in %s, joined in %s, published bare in %s", w, r, c.wall, joined, bare)
	f.feeder.add(c, w)
	f.worker, f.bare = append(f.worker, rate(w, joined)), append(f.bare, rate(w, bare))
	return nil
}

// publishAgain returns how long it takes to have a join's messages stored in another's logs.
func (h *heat) publishAgain(ctx context.Context, from *backlog, w workload.Workload) (time.Duration, error) {
	to, err := h.create(ctx, w, fedLayout)
	if err != nil {
		return 0, err
	}
	messages, err := from.messagesFor(ctx, to.Spec.Name)
	if err != nil {
		return 0, err
	}
	// With many more on their way, the connection's buffers only grow.
	js, err := jetstream.New(h.js.Conn(), jetstream.WithPublishAsyncMaxPending(1024), jetstream.WithPublishAsyncTimeout(patience))
	if err != nil {
		return 0, err
	}
	defer js.CleanupPublisher()
	replies := make([]jetstream.PubAckFuture, len(messages))
	settle()
	start := time.Now()
	for i, msg := range messages {
		if replies[i], err = js.PublishMsgAsync(msg, jetstream.WithStallWait(patience)); err != nil {
			return 0, err
		}
	}
	for _, reply := range replies {
		select {
		case <-reply.Ok():
		case err := <-reply.Err():
			return 0, err
		}
	}
	return time.Since(start), nil
}

// messagesFor returns those that were published to the logs, in that order, as another join's.
func (b *backlog) messagesFor(ctx context.Context, other string) (messages []*nats.Msg, _ error) {
	stamps := map[*nats.Msg]time.Time{}
	for shard := range b.Spec.Shards {
		for e, err := range b.NATS.Scan(ctx, natsx.Span{Stream: subjects.InStream(b.Spec.Name, shard), Filter: subjects.In(b.Spec.Name, shard, "*"), To: natsx.Forever - 1}) {
			if err != nil {
				return nil, err
			}
			msg := &nats.Msg{Subject: strings.Replace(e.Subject, b.Spec.Name, other, 1), Header: e.Header, Data: e.Data}
			messages, stamps[msg] = append(messages, msg), e.Stamp
		}
	}
	slices.SortStableFunc(messages, func(x, y *nats.Msg) int { return stamps[x].Compare(stamps[y]) })
	return messages, nil
}
