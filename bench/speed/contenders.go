//go:build unix

package main

import (
	"context"
	"os"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/flink"
	"github.com/jetjoin/jetjoin/bench/speed/rival"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// contender is one way to get from records to rows.
type contender struct {
	name string
	// ours is true of jetjoin, in whatever layout.
	ours bool
	// bulk contenders get -bulk-records.
	bulk bool
	// run returns the time that a workload took, having checked the output.
	run func(context.Context, *heat, workload.Workload) (time.Duration, error)
}

var (
	streams      = &contender{name: "streams", ours: true, run: runStreams}
	streamsRelay = &contender{name: "streams-relay", run: runStreamsRelay}
	unpacked     = jetjoin("unpacked", workload.Layout{Pack: 1})
	packed       = jetjoin("packed", workload.Layout{Pack: 100})
	routedPacked = jetjoin("routed-packed", workload.Layout{Pack: 100, Routed: true})
	relay        = natsRival("relay", rival.Relay, workload.Workload.Relayed)
	handWritten  = natsRival("hand-written", rival.HandWritten, workload.Workload.Rows)
	flinkSQL     = &contender{name: "flink", bulk: true, run: runFlink}

	contenders = []*contender{streams, streamsRelay, unpacked, relay, handWritten, packed, routedPacked, flinkSQL}
)

func (c *contender) String() string { return c.name }

// canRun reports whether a contender is installed and can make a workload's rows.
func (o *options) canRun(c *contender, w workload.Workload) bool {
	if c == flinkSQL && o.flink == "" {
		return false
	}
	return c.ours || c == relay || c == streamsRelay || w.Match != join.MatchCollect
}

func jetjoin(name string, layout workload.Layout) *contender {
	run := func(ctx context.Context, h *heat, w workload.Workload) (time.Duration, error) {
		b, err := h.backlog(ctx, w, layout)
		if err != nil {
			return 0, err
		}
		rows, strays := w.Rows(), w.Strays()
		start, err := h.runWorker(ctx, b, rows.Missing(), strays.Missing())
		if err != nil {
			return 0, err
		}
		end, err := b.checkRows(ctx, rows)
		if err != nil {
			return 0, err
		}
		return end.Sub(start), b.checkDeadLetters(ctx, strays)
	}
	return &contender{name: name, ours: true, bulk: layout.Pack > 1, run: run}
}

func natsRival(name string, drain func(context.Context, rival.Job) error, expect func(workload.Workload) *workload.Tally) *contender {
	run := func(ctx context.Context, h *heat, w workload.Workload) (time.Duration, error) {
		b, err := h.backlog(ctx, w, workload.Layout{Pack: 1})
		if err != nil {
			return 0, err
		}
		start, err := h.runRival(ctx, drain, b.Spec.Name, w)
		if err != nil {
			return 0, err
		}
		end, err := b.checkRows(ctx, expect(w))
		return end.Sub(start), err
	}
	return &contender{name: name, run: run}
}

// runRival runs a rival to its end, on a connection of its own, and returns when it started.
func (h *heat) runRival(ctx context.Context, drain func(context.Context, rival.Job) error, name string, w workload.Workload) (start time.Time, _ error) {
	js, err := h.connect()
	if err != nil {
		return start, err
	}
	defer js.Conn().Close()
	start, stop, err := h.begin()
	if err != nil {
		return start, err
	}
	defer stop()
	return start, drain(ctx, rival.Job{JS: js, Join: name, Workload: w})
}

func runFlink(ctx context.Context, h *heat, w workload.Workload) (time.Duration, error) {
	write := func(files flink.Files) error { return files.WriteWorkload(w) }
	return h.timeFlink(ctx, w, flink.IntervalJoin(w), write, w.Rows())
}

// timeFlink returns how long a query took, having checked its rows. The first run of
// a workload in a heat writes the files and starts Flink, and the others use them again.
func (h *heat) timeFlink(ctx context.Context, w workload.Workload, q flink.Query, write func(flink.Files) error, rows workload.Checker) (time.Duration, error) {
	if h.sessions[w] == nil {
		dir, err := os.MkdirTemp(h.store, "files-")
		if err == nil {
			err = write(flink.Files(dir))
		}
		if err != nil {
			return 0, err
		}
		session, err := h.flink.Start(ctx, h.store, q, flink.Files(dir))
		if err != nil {
			return 0, err
		}
		h.sessions[w] = session
	}
	settle()
	return h.sessions[w].Run(rows)
}
