//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/names"
)

// storedRate is the records a second of the storage section's steady load.
const storedRate = 2000

// footprint is bytes for each byte of input.
type footprint struct {
	logs, output, snapshots, target float64 // that were written
	held                            float64 // by the target and all of the join's streams, at the end
}

func (f footprint) written() float64 { return f.logs + f.output + f.snapshots + f.target }

// storage compares the bytes that this source and the release store, from a user's streams to a user's stream.
func (b *bench) storage(ctx context.Context) error {
	programs, err := b.workers(ctx)
	if err != nil {
		return err
	}
	t := newTable("Bytes stored for each byte of input", "Workload", "Load", "Worker", "Logs", "Output stream", "Snapshots", "Target", "Written in all", "To the release's", "Held at the end")
	t.note = "On one replica. Input is the records' own bytes, and the sources' streams are not counted. " +
		"Written bytes include those trimmed later. Held bytes include the reserve, whose size does not depend on the input's."
	defer t.print()
	for _, w := range orElse(b.workloads, workload.Basic) {
		for _, steady := range []bool{false, true} {
			load, records := "a backlog", b.records
			if steady {
				load, records = count(storedRate)+" records/s", int(b.span.Seconds()*storedRate)
			}
			all := make([]footprint, len(programs))
			for i, p := range programs {
				if all[i], err = b.weigh(ctx, p, w.Sized(records), steady); err != nil {
					return err
				}
			}
			for i, f := range all {
				cell := func(ratio float64) string { return fmt.Sprintf("%.2f", ratio) }
				t.add(w.Name, load, programs[i].name, cell(f.logs), cell(f.output), cell(f.snapshots), cell(f.target), cell(f.written()),
					toRelease(all, i, func(f footprint) sample { return sample{f.written()} }), cell(f.held))
			}
		}
	}
	return nil
}

// weigh has a worker join a backlog or a steady load, and stop.
func (b *bench) weigh(ctx context.Context, p program, w workload.Workload, steady bool) (f footprint, _ error) {
	h, err := b.startHeat(ctx, 1)
	if err != nil {
		return f, err
	}
	defer h.close()
	u, err := h.createUserStreams(ctx)
	if err == nil && !steady {
		err = u.flood(ctx, w, w.Order())
	}
	if err != nil {
		return f, err
	}
	tap, err := h.startTap(u.join)
	if err != nil {
		return f, err
	}
	defer tap.conn.Close()
	worker, err := h.startJoins(ctx, p, w, u)
	if err != nil {
		return f, err
	}
	defer worker.Kill()
	if steady {
		if err := u.trickle(ctx, w, storedRate, w.Order(), make([]time.Time, w.Size()+workload.Closers)); err != nil {
			return f, err
		}
	}
	rows := w.Rows()
	if err := u.await(ctx, workload.Target, rows.Missing()); err != nil {
		return f, err
	}
	worker.Kill()
	if _, err := u.checkRows(ctx, rows); err != nil {
		return f, err
	}
	input := float64(w.Size() * w.Bytes)
	target, errTarget := u.state(ctx, workload.Target)
	held, errHeld := h.bytesHeld(ctx, u.join)
	errTap := tap.finish()
	return footprint{
		logs: tap.logs / input, output: tap.output / input, snapshots: tap.snapshots / input,
		target: float64(target.Bytes) / input, held: float64(held+target.Bytes) / input,
	}, errors.Join(errTarget, errHeld, errTap)
}

// bytesHeld adds up a join's own streams.
func (h *heat) bytesHeld(ctx context.Context, join string) (bytes uint64, _ error) {
	own := []string{names.OutStream(join), names.ObjectStream(join), names.KVStream(join)}
	list := h.js.ListStreams(ctx)
	for info := range list.Info() {
		if name := info.Config.Name; slices.Contains(own, name) || names.IsInStream(join, name) {
			bytes += info.State.Bytes
		}
	}
	return bytes, list.Err()
}

// tap counts the bytes that are published to a join's streams. The streams' own sizes would leave out what has been trimmed.
type tap struct {
	conn                    *nats.Conn
	logs, output, snapshots float64 // not to be read before finish
}

func (h *heat) startTap(join string) (*tap, error) {
	js, err := h.connect()
	if err != nil {
		return nil, err
	}
	t := &tap{conn: js.Conn()}
	var mutex sync.Mutex
	for filter, total := range map[string]*float64{
		names.Own(join) + "log.>":     &t.logs,
		names.Rows(join):              &t.output,
		names.DeadLetters(join):       &t.output,
		names.Marks(join):             &t.output,
		names.ObjectChunks(join, ">"): &t.snapshots,
		names.ObjectMetas(join):       &t.snapshots,
	} {
		_, err := t.conn.Subscribe(filter, func(msg *nats.Msg) {
			mutex.Lock()
			defer mutex.Unlock()
			if msg.Subject != names.Reserve(join) {
				*total += float64(storedSize(msg))
			}
		})
		if err != nil {
			t.conn.Close()
			return nil, err
		}
	}
	return t, t.conn.Flush()
}

// storedSize is what a message takes in a stream with file storage.
func storedSize(msg *nats.Msg) int {
	const frame, headerFrame = 30, 4
	size := frame + msg.Size() - len(msg.Reply)
	if len(msg.Header) > 0 {
		size += headerFrame
	}
	return size
}

// finish returns once all that has been published is counted.
func (t *tap) finish() error {
	counted := make(chan struct{})
	if err := errors.Join(t.conn.Flush(), t.conn.Barrier(func() { close(counted) })); err != nil {
		return err
	}
	<-counted
	return t.conn.LastError() // which says if messages were dropped
}
