package router

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// shardWriters has a writer for each of some shards.
type shardWriters []*shardWriter

// cursorsOf returns the place in a reader's stream from which each shard needs its records.
func (all shardWriters) cursorsOf(s *reader.State) []shardlog.Cursor {
	cursors := make([]shardlog.Cursor, len(all))
	for i, w := range all {
		// The origin counts only until there is a cursor: it is settled anew if the join's bucket is lost.
		if cursors[i] = w.bundles.Cursors[s.CursorName]; cursors[i].Seq == 0 {
			cursors[i].Seq, cursors[i].Stamp = s.Origin.Start, s.Origin.Stamp
		}
	}
	return cursors
}

// setCursors gives each shard its cursor for a reader, if there are any cursors.
func (all shardWriters) setCursors(s *reader.State, cursors []shardlog.Cursor) {
	for i, cursor := range cursors {
		all[i].bundles.Cursors[s.CursorName] = cursor
	}
}

// toldCursors returns the cursors in each shard's last bundle.
func (all shardWriters) toldCursors() (told []shardlog.Cursors) {
	for _, w := range all {
		told = append(told, w.bundles.Label().Cursors)
	}
	return told
}

// allTold reports whether the last bundle of every shard has a reader's cursor at a sequence or later.
func (all shardWriters) allTold(s *reader.State, seq uint64) bool {
	place := shardlog.Cursor{Load: s.Cursor.Load, Rewinds: s.Cursor.Rewinds, Seq: seq}
	return !slices.ContainsFunc(all, func(w *shardWriter) bool { return w.bundles.Label().Cursors[s.CursorName].Before(place) })
}

// latestTold returns the latest time that a shard has been sent.
func (all shardWriters) latestTold() (latest time.Time) {
	for _, w := range all {
		if told := w.bundles.Label().Time; told.After(latest) {
			latest = told
		}
	}
	return latest
}

// loadAsked returns the highest load of a bucket that a shard's mark asks for.
func (all shardWriters) loadAsked(b *reader.Bucket) (load uint32) {
	for _, w := range all {
		if m := w.mark.Load(); m != nil {
			load = max(load, m.Reloads[b.CursorName])
		}
	}
	return load
}

func (all shardWriters) anyFull() bool { return slices.ContainsFunc(all, (*shardWriter).full) }

// storeCursors sends each shard its cursors, with no record and no later time.
func (all shardWriters) storeCursors(ctx context.Context) error {
	for _, w := range all {
		last := w.bundles.Label()
		if err := w.append(ctx, shardlog.Label{Time: last.Time, Lag: last.Lag, ClockLimits: last.ClockLimits}); err != nil {
			return fmt.Errorf("shard %d: %w", w.number, err)
		}
	}
	return nil
}
