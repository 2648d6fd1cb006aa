package router

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This is when a bucket is loaded again. Its cursors then start afresh under the next
// number, and each shard is told to forget the table first. No record and no time comes
// until the load is whole, so no row can tell.

// mayLackDeletes reports whether changes lost from a sequence on may have been a delete
// and its marker. They look the same as an overwritten value, so only time can rule it
// out at once: a marker stays for a while. The census finds the rest a little later.
func (s *sourceReader) mayLackDeletes(from uint64) bool {
	// A consumer that keeps up has a marker at once, and one with a TTL lasts a second at least.
	const watched, briefest = 10 * time.Second, time.Second
	trusted := s.trustedFor()
	if from > s.table.unwatched {
		trusted = max(trusted, watched)
	}
	if s.extent.OwnTTLs {
		trusted = min(trusted, briefest)
	}
	return s.mendsByReload() && s.unreadFor() > trusted
}

// trustedFor returns how long a bucket may go unread before a mere doubt is worth a load. A
// larger one is dearer to load, and trusted longer, up to the time that NATS's clients leave a marker.
func (s *sourceReader) trustedFor() time.Duration {
	const perEntry, markerLife = 100 * time.Microsecond, 30 * time.Minute
	return min(time.Duration(s.extent.Messages())*perEntry, markerLife)
}

// unreadFor returns how long ago the table was last known to be complete.
func (s *sourceReader) unreadFor() time.Duration {
	return s.extent.Now.Sub(slices.MaxFunc([]time.Time{s.cursor.Time, s.clear, s.table.told}, time.Time.Compare))
}

func (s *sourceReader) readsBucket() bool { return s.table != nil && s.table.Bucket != "" }

// mendsByReload is false for a history, which would lose its earlier versions.
func (s *sourceReader) mendsByReload() bool { return s.readsBucket() && s.table.Time == "" }

// distrust ends the pass, and has the next one load the bucket again.
func (s *sourceReader) distrust() error {
	s.table.stale = true
	return errNewPass
}

// doubt has the bucket loaded again once the router has caught up. Until then the
// entries at hand serve older records better than the bucket's latest would.
func (s *sourceReader) doubt() {
	if c := s.table.census; c.doubted.IsZero() {
		c.doubted = s.extent.Now
	}
}

// terms sums up what a bucket's entries are kept on: which fields, by which expressions, and for how long.
func (s *sourceReader) terms() uint32 {
	if s.mendsByReload() {
		return s.termsWith(" 3") // the version that last changed which entries a bucket gives
	}
	return s.termsWith("")
}

func (s *sourceReader) termsWith(suffix string) uint32 {
	sum := fnv.New32a()
	fmt.Fprintf(sum, "%q %s %d%s", spec.Kept(s.table.Table), spec.Recipe(s.table.Table), s.extent.MaxAge, suffix)
	return max(sum.Sum32(), 1)
}

// whyReload is empty unless a reader's table is to be loaded again.
func (r *router) whyReload(s *sourceReader) string {
	asks := func(o *outlet) bool {
		m := o.mark.Load()
		return m != nil && m.Reloads[s.name] > s.cursor.Load
	}
	switch {
	case s.table.stale:
		return "it has gone back, or has lost keys, or changes that may have been deletes"
	case s.cursor.Terms != 0 && s.cursor.Terms != s.terms() && !s.loadedByV2(), slices.ContainsFunc(r.outlets, asks):
		return "the table's fields or expressions, the bucket's TTL, or jetjoin's version have changed"
	case !s.table.census.doubted.IsZero() && r.complete().After(s.table.census.doubted):
		return "the table may have come to differ from it before this router started"
	}
	return ""
}

// checkLoads returns errNewPass if a bucket is to be loaded again.
func (r *router) checkLoads() error {
	for _, s := range r.readers {
		if !s.readsBucket() {
			continue
		}
		if s.audit(); r.whyReload(s) != "" {
			return errNewPass
		}
	}
	return nil
}

// startLoads brings the cursors of the logs with room to the latest load of each bucket, or to a new one.
func (r *router) startLoads(ctx context.Context) error {
	for _, s := range r.readers {
		if !s.readsBucket() {
			continue
		}
		if s.table.told = r.latestTold(); s.table.census == nil {
			s.inheritBucket()
		}
		if why := r.whyReload(s); why != "" {
			r.Logger.Info("a bucket is loaded again", "table", s.source, "why", why)
			s.beginGeneration(shardlog.Cursor{Load: s.cursor.Load + 1, Loaded: s.extent.Last, Life: s.cursor.Life})
			s.table.stale, s.table.census = false, newCensus()
		}
		if s.loadedByV2() {
			s.doubt()
		} else {
			s.cursor.Terms = s.terms()
		}
		for _, o := range r.outlets {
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

// latestTold returns the latest time that a shard has been sent.
func (r *router) latestTold() (latest time.Time) {
	for _, o := range r.outlets {
		if told := o.writer.Label().Time; told.After(latest) {
			latest = told
		}
	}
	return latest
}
