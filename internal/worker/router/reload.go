package router

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// This is when a bucket is loaded again. Its cursors then start afresh under the next
// number, and each shard is told to forget the table first. No record and no time comes
// until the load is whole, so no row can tell.

// mayLackDeletes reports whether changes lost from a sequence on may have been a delete
// and its marker. They look the same as an overwritten value, so only time can rule it
// out: a marker stays for a while. A larger bucket is dearer to load, and trusted longer.
func (s *sourceReader) mayLackDeletes(from uint64) bool {
	const (
		perEntry = 100 * time.Microsecond
		// A consumer that keeps up has a marker at once, and NATS's clients leave one this long.
		watched, markerLife = 10 * time.Second, 30 * time.Minute
	)
	if !s.mendsByReload() {
		return false
	}
	entries := s.extent.Last + 1 - s.extent.First - s.extent.Holes
	trusted := min(time.Duration(entries)*perEntry, markerLife)
	if from > s.table.unwatched {
		trusted = max(trusted, watched)
	}
	complete := slices.MaxFunc([]time.Time{s.cursor.Time, s.clear, s.table.told}, time.Time.Compare)
	return s.extent.Now.Sub(complete) > trusted
}

func (s *sourceReader) readsBucket() bool { return s.table != nil && s.table.Bucket != "" }

// mendsByReload is false for a history, which would lose its earlier versions.
func (s *sourceReader) mendsByReload() bool { return s.readsBucket() && s.table.Time == "" }

// distrust ends the pass, and has the next one load the bucket again.
func (s *sourceReader) distrust() error {
	s.table.stale = true
	return errNewPass
}

// terms sums up what a bucket's entries are kept on: which fields, by which expressions, and for how long.
func (s *sourceReader) terms() uint32 {
	sum := fnv.New32a()
	fmt.Fprintf(sum, "%q %s %d", spec.Kept(s.table.Table), spec.Recipe(s.table.Table), s.extent.MaxAge)
	return max(sum.Sum32(), 1)
}

// whyReload is empty unless a reader's table is to be loaded again.
func (r *router) whyReload(s *sourceReader) string {
	if !s.readsBucket() {
		return ""
	}
	asks := func(o *outlet) bool {
		m := o.mark.Load()
		return m != nil && m.Reloads[s.name] > s.cursor.Load
	}
	switch {
	case s.table.stale:
		return "it has gone back, or has lost changes that may have been deletes"
	case s.cursor.Terms != 0 && s.cursor.Terms != s.terms(), slices.ContainsFunc(r.outlets, asks):
		return "the table's fields or expressions, or the bucket's TTL, have changed"
	}
	return ""
}

// checkLoads returns errNewPass if a bucket is to be loaded again.
func (r *router) checkLoads() error {
	if slices.ContainsFunc(r.readers, func(s *sourceReader) bool { return r.whyReload(s) != "" }) {
		return errNewPass
	}
	return nil
}

// startLoads brings the cursors of the logs with room to the latest load of each bucket, or to a new one.
func (r *router) startLoads(ctx context.Context) error {
	for _, s := range r.readers {
		if !s.readsBucket() {
			continue
		}
		if why := r.whyReload(s); why != "" {
			r.Logger.Info("a bucket is loaded again", "table", s.source, "why", why)
			s.beginGeneration(shardlog.Cursor{Load: s.cursor.Load + 1, Loaded: s.extent.Last})
			s.table.stale = false
		}
		s.cursor.Terms = s.terms()
		for _, o := range r.outlets {
			if told := o.writer.Label().Time; told.After(s.table.told) {
				s.table.told = told
			}
			if err := o.startLoad(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *outlet) startLoad(ctx context.Context, s *sourceReader) error {
	if o.full() || o.writer.Cursors[s.name].Load == s.cursor.Load {
		return nil
	}
	if o.writer.HasItems() { // they are to come before the table is cleared
		if err := o.send(ctx, shardlog.Label{ClockLimits: o.writer.Label().ClockLimits}); err != nil || o.full() {
			return err
		}
	}
	o.writer.Clear(s.source)
	o.writer.Cursors[s.name] = moved(s.cursor, shardlog.Cursor{Seq: 1})
	return nil
}
