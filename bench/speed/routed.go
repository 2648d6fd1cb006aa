//go:build unix

package main

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/rival"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// routedRelay is the limit for a join with from, at one record a message.
var routedRelay = &contender{name: "routed-relay", run: runRoutedRelay}

func runRoutedRelay(ctx context.Context, h *heat, w workload.Workload) (time.Duration, error) {
	b, err := h.backlog(ctx, w, workload.Layout{Pack: 1, Routed: true})
	if err != nil {
		return 0, err
	}
	js, err := h.connect()
	if err != nil {
		return 0, err
	}
	defer js.Conn().Close()
	settle()
	start := time.Now()
	if err := rival.RoutedRelay(ctx, rival.Job{JS: js, Join: b.Spec.Name, Workload: w}); err != nil {
		return 0, err
	}
	end, err := b.checkRows(ctx, w.Relayed())
	return end.Sub(start), err
}
