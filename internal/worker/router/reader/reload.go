package reader

import (
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// A bucket is loaded again when the shards' copy of the table may differ from the bucket. Each shard is told
// to clear the table, and the bucket's cursors start from the beginning under the next load number. The router
// sends no record and does not advance the time until the load is complete, so no row sees a half-loaded
// table.

// Shards is what a bucket needs to know of the join's shards, to decide whether it is loaded again.
type Shards struct {
	Asked    uint32    // the highest load number that a shard's mark asks for
	Complete time.Time // how far all inputs have been read
}

// BeginPass starts a new load if one is needed. told is the latest time that a shard has been sent.
// It returns the cursor for a shard that has yet to begin the current load.
func (b *Bucket) BeginPass(shards Shards, told time.Time) shardlog.Cursor {
	if b.told = told; b.keys == nil {
		b.inheritKeys()
	}
	if why := b.whyReload(shards); why != "" {
		b.logger.Info("a bucket is loaded again", "table", b.Input, "why", why)
		b.beginGeneration(shardlog.Cursor{Load: b.Cursor.Load + 1, Loaded: b.extent.Last, Life: b.Cursor.Life})
		b.stale, b.reloadAfter = false, time.Time{}
		b.beginKeys()
	}
	if b.loadedByV2() {
		b.reloadLater()
	} else {
		b.Cursor.Terms = b.terms()
	}
	return moved(b.Cursor, shardlog.Cursor{Seq: 1})
}

// Check returns ErrNewPass if the bucket is to be loaded again.
func (b *Bucket) Check(shards Shards) error {
	if err := b.checkKeys(); err != nil {
		return err
	}
	if b.whyReload(shards) != "" {
		return ErrNewPass
	}
	return nil
}

// whyReload is empty unless the bucket is to be loaded again.
func (b *Bucket) whyReload(shards Shards) string {
	switch {
	case b.stale:
		return "it has gone back, or has lost keys, or changes that may have been deletes"
	case b.Cursor.Terms != 0 && b.Cursor.Terms != b.terms() && !b.loadedByV2(), shards.Asked > b.Cursor.Load:
		return "the table's fields or expressions, the bucket's TTL, or jetjoin's version have changed"
	case !b.reloadAfter.IsZero() && shards.Complete.After(b.reloadAfter):
		return "the table may have come to differ from it before this router started"
	}
	return ""
}

// reloadNow ends the pass, and has the next pass load the bucket again.
func (b *Bucket) reloadNow() error {
	b.stale = true
	return ErrNewPass
}

// reloadLater has the bucket loaded again once the router has caught up. Until then the
// shards' entries serve older records better than the bucket's latest values would.
func (b *Bucket) reloadLater() {
	if b.reloadAfter.IsZero() {
		b.reloadAfter = b.extent.Now
	}
}

// mayLackDeletes reports whether the unread changes that are missing at sequence from may include a delete
// whose marker has been removed too. Such a gap looks the same as an overwritten value. But a marker stays for
// a while, so a delete is ruled out if the bucket was read recently enough. If that guess is wrong, the
// [keyIndex] finds the missing key a little later.
func (b *Bucket) mayLackDeletes(from uint64) bool {
	// A consumer that keeps up has a marker at once, and a marker with a TTL lasts a second at least.
	trusted := b.trustedFor()
	if from > b.lastAtSeek {
		trusted = max(trusted, keepsUp)
	}
	if b.extent.OwnTTLs {
		trusted = min(trusted, briefestTTL)
	}
	return !b.isHistory() && b.unreadFor() > trusted
}

// trustedFor returns how long a bucket may go unread before a delete that may have been missed is reason to
// load the bucket again. A larger bucket costs more to load, so it gets longer, up to the 30 minutes for which
// NATS's clients keep a delete marker.
func (b *Bucket) trustedFor() time.Duration {
	const perEntry, markerLife = 100 * time.Microsecond, 30 * time.Minute
	return min(time.Duration(b.extent.Messages())*perEntry, markerLife)
}

// unreadFor returns how long ago the table was last known to be complete.
func (b *Bucket) unreadFor() time.Duration {
	return b.extent.Now.Sub(slices.MaxFunc([]time.Time{b.Cursor.Time, b.completeTo, b.told}, time.Time.Compare))
}

// terms returns a hash of the settings that shape the table's entries: which fields are kept, by
// which expressions, and for how long.
func (b *Bucket) terms() uint32 {
	if b.isHistory() {
		return b.termsWith("")
	}
	return b.termsWith(" 3") // the version that last changed which entries a bucket gives
}

func (b *Bucket) termsWith(suffix string) uint32 {
	sum := fnv.New32a()
	fmt.Fprintf(sum, "%q %s %d%s", spec.Kept(b.Table), spec.Recipe(b.Table), b.extent.MaxAge, suffix)
	return max(sum.Sum32(), 1)
}
