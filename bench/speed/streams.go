//go:build unix

package main

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/rival"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// runStreams times jetjoin from a user's streams to a user's stream.
func runStreams(ctx context.Context, h *heat, w workload.Workload) (time.Duration, error) {
	u, err := h.filledStreams(ctx, w)
	if err != nil {
		return 0, err
	}
	b, err := h.createJoin(ctx, w.StreamsFile(u.join, u.replicas))
	if err != nil {
		return 0, err
	}
	rows, strays := w.Rows(), w.Strays()
	start, stop, err := h.begin()
	if err != nil {
		return 0, err
	}
	defer stop()
	err = h.withWorker(ctx, b, func(ctx context.Context) error {
		if err := u.await(ctx, workload.Target, rows.Missing()); err != nil {
			return err
		}
		stop()
		return b.await(ctx, func(p progress) bool { return p.deadLetters >= strays.Missing() })
	})
	if err != nil {
		return 0, err
	}
	end, err := u.checkRows(ctx, rows)
	return end.Sub(start), errors.Join(err, b.checkDeadLetters(ctx, strays), b.remove(ctx))
}

func runStreamsRelay(ctx context.Context, h *heat, w workload.Workload) (time.Duration, error) {
	u, err := h.filledStreams(ctx, w)
	if err != nil {
		return 0, err
	}
	start, err := h.runRival(ctx, rival.StreamsRelay, u.join, w)
	if err != nil {
		return 0, err
	}
	end, err := u.checkRows(ctx, w.Relayed())
	return end.Sub(start), err
}

// filledStreams returns a user's streams, with a workload's records and no row.
func (h *heat) filledStreams(ctx context.Context, w workload.Workload) (*userStreams, error) {
	if u, filled := h.streams[w]; filled {
		return u, u.renewTarget(ctx)
	}
	u, err := h.createUserStreams(ctx)
	if err != nil {
		return nil, err
	}
	h.streams[w] = u
	return u, u.flood(ctx, w, w.Order())
}
