//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// forwardedPacked is packed with a fixed output.subject. Its rows are checked in the
// target stream, and it is timed to the last one there.
var forwardedPacked = &contender{name: "forwarded-packed", ours: true, bulk: true, run: runForwarded}

func runForwarded(ctx context.Context, h *heat, w workload.Workload) (time.Duration, error) {
	b, err := h.backlog(ctx, w, workload.Layout{Pack: 100, Forwarded: true})
	if err != nil {
		return 0, err
	}
	settle()
	stopProfile, err := h.startProfile()
	if err != nil {
		return 0, err
	}
	rows, start := w.Rows(), time.Now()
	err = h.withWorker(ctx, b, func(ctx context.Context) error {
		defer stopProfile()
		return b.awaitForwarded(ctx, uint64(rows.Missing()))
	})
	if err != nil {
		return 0, err
	}
	target, end := names.TargetStream(b.Spec.Name), start
	for msg, err := range b.NATS.Scan(ctx, natsx.Span{Stream: target, Filter: ">", To: natsx.Forever - 1}) {
		if err != nil {
			return 0, err
		}
		if err := rows.AddLines(msg.Data); err != nil {
			return 0, err
		}
		end = msg.Stamp
	}
	return end.Sub(start), errors.Join(rows.Complete(), b.JS.DeleteStream(ctx, target))
}

// awaitForwarded returns once the forwarder has committed that it sent so many rows.
func (b *backlog) awaitForwarded(ctx context.Context, rows uint64) error {
	var sent uint64
	for moved := time.Now(); time.Since(moved) < patience; {
		switch now, _, err := b.Output.Outbox().Progress(ctx); {
		case natsx.IsTransient(err), errors.Is(err, natsx.ErrNotFound):
		case err != nil || now.Sent >= rows:
			return err
		case now.Sent > sent:
			sent, moved = now.Sent, time.Now()
		}
		if err := sleep(ctx, pollTime); err != nil {
			return err
		}
	}
	return fmt.Errorf("the forwarder has been stuck for %s at %d of %d rows", patience, sent, rows)
}
