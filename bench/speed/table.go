//go:build unix

package main

import (
	"context"
	"fmt"
	"iter"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// lookupBacklog returns a join whose table and then records are in JetStream.
func (h *heat) lookupBacklog(ctx context.Context, l workload.Lookup) (*backlog, error) {
	name := h.nextName()
	if l.Origin != workload.Fed { // before the join, or it would be changes and no load
		if err := h.fillOrigin(ctx, name, l); err != nil {
			return nil, err
		}
	}
	b, err := h.createJoin(ctx, l.JoinFile(name, h.cluster.Size()))
	if err == nil && l.Origin == workload.Fed {
		err = b.feed(ctx, 100, span(0, l.Entries), func(int) string { return workload.Customers }, l.AppendEntry)
	}
	if err != nil {
		return nil, err
	}
	return b, b.feedOrders(ctx, l, 0)
}

// feedOrders publishes the records from a number on.
func (b *backlog) feedOrders(ctx context.Context, l workload.Lookup, from int) error {
	return b.feed(ctx, 100, span(from, l.Records), func(int) string { return workload.Orders }, l.AppendRecord)
}

// fillOrigin makes a table's bucket or stream. It leaves it to checkLookup to notice an
// entry that was not stored.
func (h *heat) fillOrigin(ctx context.Context, name string, l workload.Lookup) (err error) {
	pack, subject := 100, name+"."+workload.Customers
	if l.Origin == workload.Bucket {
		pack = 1
		_, err = h.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: name, Replicas: h.cluster.Size()})
	} else {
		_, err = h.js.CreateStream(ctx, jetstream.StreamConfig{Name: name, Subjects: []string{subject}, Replicas: h.cluster.Size()})
	}
	for first := 0; err == nil && first < l.Entries; first += pack {
		if l.Origin == workload.Bucket {
			subject = fmt.Sprintf("$KV.%s.%d", name, l.Key(first))
		}
		data := l.AppendEntry(nil, first)
		for n := range span(first+1, min(first+pack, l.Entries)) {
			data = l.AppendEntry(append(data, '\n'), n)
		}
		_, err = h.js.PublishAsync(subject, data)
		if err == nil && first%(1000*pack) == 0 { // or the server's queue for the stream would overflow
			err = h.flush(ctx)
		}
	}
	if err != nil {
		return err
	}
	return h.flush(ctx)
}

func (h *heat) flush(ctx context.Context) error {
	select {
	case <-h.js.PublishAsyncComplete():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func span(from, to int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := from; n < to && yield(n); {
			n++
		}
	}
}
