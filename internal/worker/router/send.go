package router

import (
	"context"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// send sends the records that have been gathered, and progress where it is needed.
// It returns reader.ErrNewPass if a log had no room for its records.
func (r *router) send(ctx context.Context) error {
	r.raiseFloors()
	recipients := r.progress.recipients()
	label := shardlog.Label{Time: r.readers.Complete(), ClockLimits: r.readers.ClockLimits()}
	for _, w := range recipients {
		w.advance(r.readers.All)
		r.marks.expected.Raise()
	}
	if err := reader.Together(recipients, func(w *shardWriter) error { return w.send(ctx, label) }); err != nil {
		return err
	}
	if recipients.anyFull() {
		r.nextResend = time.Now().Add(resendPause)
		return reader.ErrNewPass
	}
	for _, s := range r.readers.All {
		for _, w := range recipients {
			s.Recall(w.bundles.Label().Cursors[s.CursorName])
		}
		if s.Cursor.Undecoded != "" && r.writers.allTold(s.State, s.Cursor.Undecoded.End()) {
			s.Cursor.Undecoded = ""
		}
	}
	r.raiseFloors()
	return nil
}

// raiseFloors sets each reader's Floor, the sequence before which every shard has been sent its records, to
// the reader's position. It does nothing while any shard has unsent records.
func (r *router) raiseFloors() {
	if slices.ContainsFunc(r.writers, func(w *shardWriter) bool { return !w.bundles.Empty() }) {
		return
	}
	for _, s := range r.readers.All {
		s.Cursor.Floor = max(s.Cursor.Floor, s.Cursor.Seq)
	}
}

// sweep periodically sends the current cursors to every shard that is behind. It then trims the streams that
// from.create made, and tells upstream joins how far their rows have been read.
func (r *router) sweep(ctx context.Context) error {
	if time.Now().Before(r.progress.nextSweep) {
		return nil
	}
	if err := r.send(ctx); err != nil {
		return err
	}
	r.progress.nextSweep = natsx.NextPoll(time.Now(), min(max(r.Spec.Keep/4, time.Second), time.Minute))
	r.readers.Trim(ctx, r.writers.toldCursors())
	r.reportRead(ctx)
	return nil
}
