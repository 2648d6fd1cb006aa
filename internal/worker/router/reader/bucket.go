package reader

import (
	"context"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
)

// Bucket reads a table from a KV bucket.
//
// A bucket deletes old changes all the time, often before the router has read them, and most such losses are
// harmless. If an unread value was overwritten, rows use the newer value, which is correct unless the table is
// a history. If an unread value expired, rows may be wrong. If the lost change may have been a delete, the
// bucket is loaded again.
type Bucket struct {
	changeReader

	keySpace keySpace
	keys     *keyIndex // nil until the first pass
	stale    bool      // the shards may hold entries that the bucket does not
	// reloadAfter, unless it is zero, is the time after which the bucket is to be loaded again.
	reloadAfter time.Time

	// told is the latest time that a shard had been sent when the pass began.
	told time.Time
	// draining says that all that the shards hold has only just been read. A gap can then hide no delete of it.
	draining bool
}

// Place implements [Kind]. It moves no cursor: if the bucket has gone back, it is loaded again.
func (b *Bucket) Place(ctx context.Context, cursors []shardlog.Cursor) ([]shardlog.Cursor, error) {
	found, err := b.findPlaces(ctx, cursors, b.endsEarly)
	if found.rewound {
		b.reportRewind(found.at)
		b.stale = true
	}
	return nil, err
}

// Prefetch implements [Kind].
func (b *Bucket) Prefetch(ctx context.Context, group *errgroup.Group, arrived Signal) {
	group.Go(b.keys.scanner(ctx, b.stream, arrived))
	to := into(ctx, b.incoming, arrived)
	if !b.isHistory() && b.extent.History == 1 {
		to = skipOverwritten(ctx, group, to)
	}
	group.Go(b.follower(ctx, to, arrived))
}

// Message implements [Kind]. If the value has a TTL, Message adds a header with the time at which the value
// expires, because the server may delete it without notice.
func (b *Bucket) Message() *shardlog.Entry {
	var life time.Duration
	if !shardlog.IsMarker(b.Head) {
		life = lifeOf(b.Head, b.extent.MaxAge)
	}
	if life == 0 {
		return b.change()
	}
	return withHeader(b.change(), record.ExpiresHeader, strconv.FormatInt(b.Head.Stamp.Add(life).UnixNano(), 10))
}

// Take implements [Kind].
func (b *Bucket) Take(ctx context.Context) error {
	from := b.passChange()
	b.countKeys()
	return b.movedOn(ctx, from)
}

func (b *Bucket) fill(ctx context.Context) error { return b.offerIncoming(ctx, b) }

func (b *Bucket) offer(ctx context.Context, e *shardlog.Entry) (err error) {
	if err := b.offerChange(ctx, e, b.lostChanges); err != nil || b.Head == nil {
		return err
	}
	b.keys.note(entryOf(e, b.extent.MaxAge))
	if !shardlog.IsMarker(e) {
		b.Cursor.Life = shorterLife(b.Cursor.Life, lifeOf(e, 0))
	}
	b.afterGap, err = b.followsGap(ctx)
	return err
}

func (b *Bucket) probe(ctx context.Context) error {
	err := b.probeStream(ctx, b)
	if err == nil && b.Head == nil {
		b.countKeys()
	}
	return err
}

// countKeys copies the bucket's counts of keys and revisions into the cursor. It does so only when the cursor
// is just past the last message that those counts include.
func (b *Bucket) countKeys() {
	if b.Cursor.Seq == b.extent.Last+1 {
		b.Cursor.Keys, b.Cursor.Revisions = b.extent.Subjects(), b.extent.Revisions
	}
}

func (b *Bucket) checkExtent(ctx context.Context) error {
	if err := b.watchForRewind(ctx, b.endsEarly); err != nil {
		return err
	}
	if !b.readsAhead() && !b.extent.Evicts && b.extent.Subjects() < b.keys.lasting {
		return b.reloadNow() // values that never expire are gone
	}
	return nil
}

// endsEarly reports whether the stream now ends before a message that cursor c has read, or before the end of
// the current load or catch-up.
func (b *Bucket) endsEarly(c shardlog.Cursor) bool {
	return b.extent.Last < b.aheadUpTo() || b.extent.Last+1 < FirstUntouched(c)
}

func (b *Bucket) skipEnd(ctx context.Context, last uint64) error {
	if !b.isHistory() && !b.readsAhead() && !b.draining && b.Cursor.Floor <= last {
		b.reportExpired(max(b.Cursor.Seq, b.Cursor.Floor), last+1)
		return b.reloadNow() // no later message exists, so the missing changes were not overwritten
	}
	return b.skipTo(ctx, last+1, b.lostChanges)
}

// lostChanges is the bucket's [lossCheck].
func (b *Bucket) lostChanges(ctx context.Context, from, to uint64) (bool, error) {
	switch first := max(from, b.Cursor.Loaded+1); {
	case first >= to: // changes that are missing from a load were gone before the table began
	case b.isHistory():
		b.reportLoss(to-first, 0, first, to)
		if err := b.refreshIfOld(ctx); err != nil {
			return true, err
		}
		if b.outlivedTTL() && first < b.extent.First {
			// Any key may have lost versions, with no later change to say so, and all that was read has expired too.
			return true, b.reloadNow()
		}
	default:
		if err := b.refreshIfOld(ctx); err != nil {
			return true, err
		}
		b.reportExpired(first, to)
	}
	if !b.readsAhead() && !b.draining && b.mayLackDeletes(from) {
		return true, b.reloadNow()
	}
	return true, nil
}

// reportExpired counts as unsure the lost changes that may have been values whose TTL ran out.
func (b *Bucket) reportExpired(from, to uint64) {
	switch unread := b.unreadFor(); {
	case b.Cursor.Life > 0 && unread > b.Cursor.Life:
	case b.extent.OwnTTLs && from <= b.lastAtSeek && unread > briefestTTL: // an unread value may have had any TTL
	case b.outlivedTTL():
		to = min(to, b.extent.First) // the oldest go first
	default:
		return
	}
	if from < to {
		b.reportLoss(0, to-from, from, to)
	}
}

// outlivedTTL reports whether the table has gone unread for longer than the bucket keeps a value.
func (b *Bucket) outlivedTTL() bool { return b.extent.MaxAge > 0 && b.unreadFor() > b.extent.MaxAge }

// briefestTTL is the shortest TTL that the server allows on a message.
const briefestTTL = time.Second

// shorterLife returns the shorter of two lifetimes, where zero means for ever.
func shorterLife(a, b time.Duration) time.Duration {
	if b > 0 && (a == 0 || b < a) {
		return b
	}
	return a
}

// lifeOf returns how long message e is kept, given its own TTL and its stream's max_age. Zero means for ever.
func lifeOf(e *shardlog.Entry, maxAge time.Duration) time.Duration {
	const longest = 100 * 365 * 24 * time.Hour // so that the expiry time fits in Unix nanoseconds
	life := maxAge
	for _, ttl := range e.Header["Nats-TTL"] {
		own, err := time.ParseDuration(ttl)
		if err != nil {
			own, _ = time.ParseDuration(ttl + "s") // the server has checked it
		}
		if own = own.Truncate(time.Second); strings.EqualFold(ttl, "never") {
			return 0
		} else if own > 0 && (life == 0 || own < life) {
			life = own
		}
	}
	return min(life, longest)
}
