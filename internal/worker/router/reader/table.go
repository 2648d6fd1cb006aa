package reader

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
)

// Table reads a table's changes from a subject of a user's stream.
type Table struct{ changeReader }

// Message implements [Kind].
func (t *Table) Message() *shardlog.Entry { return t.change() }

// Take implements [Kind].
func (t *Table) Take(ctx context.Context) error { return t.movedOn(ctx, t.passChange()) }

func (t *Table) fill(ctx context.Context) error  { return t.offerIncoming(ctx, t) }
func (t *Table) probe(ctx context.Context) error { return t.probeStream(ctx, t) }

func (t *Table) offer(ctx context.Context, e *shardlog.Entry) error {
	err := t.offerChange(ctx, e, t.lostChanges)
	if err != nil || t.Head == nil {
		return err
	}
	// Where other subjects are overwritten too, a gap is no sign of a loss. Only a subject that is full is.
	uncounted := t.extent.History > 0 && !t.extent.Exclusive
	if t.afterGap = false; uncounted && t.readAtOnce() {
		return nil
	}
	if t.afterGap, err = t.followsGap(ctx); t.afterGap && uncounted && e.Seq >= t.Cursor.Floor {
		t.reportLoss(0, 1, max(t.gapStart, 1), e.Seq)
	}
	return err
}

func (t *Table) skipEnd(ctx context.Context, last uint64) error {
	return t.skipTo(ctx, last+1, t.lostLastChanges)
}

// lostChanges is the table's [lossCheck] for a gap that a change follows.
func (t *Table) lostChanges(ctx context.Context, from, to uint64) (bool, error) {
	return t.countLost(ctx, from, to, !t.isHistory())
}

// lostLastChanges is the [lossCheck] for a gap that no change follows, and so none has overwritten.
func (t *Table) lostLastChanges(ctx context.Context, from, to uint64) (bool, error) {
	return t.countLost(ctx, from, to, false)
}

// countLost is a [lossCheck]. mayBeMadeUp says that the missing changes may have been overwritten by later
// changes, and that the table needs only the later changes.
func (t *Table) countLost(ctx context.Context, from, to uint64, mayBeMadeUp bool) (bool, error) {
	if t.extent.History == 0 {
		before := t.Cursor
		err := t.countDeleted(ctx, from, to)
		return t.Cursor.Missed > before.Missed || t.Cursor.Unsure > before.Unsure, err
	}
	if err := t.refreshIfOld(ctx); err != nil {
		return false, err
	}
	switch first, afterLoad := min(t.extent.First, to), min(max(from, t.Cursor.Loaded+1), to); {
	case t.extent.Exclusive && !mayBeMadeUp && afterLoad < to:
		t.reportLoss(to-afterLoad, 0, afterLoad, to)
	case first > from && t.mayHaveExpired():
		t.reportLoss(0, first-from, from, to)
	}
	return t.extent.Exclusive || t.extent.Holes > 0 || t.extent.First > from, nil
}

// withoutOwnHeaders returns a table's change without the headers that only the router may set.
// If the change has any header, the result is a copy.
func withoutOwnHeaders(e *shardlog.Entry) *shardlog.Entry {
	if len(e.Header) == 0 {
		return e
	}
	change := *e
	change.Header = maps.Clone(e.Header)
	maps.DeleteFunc(change.Header, func(name string, _ []string) bool {
		return strings.EqualFold(name, record.ExpiresHeader) || strings.EqualFold(name, record.GapHeader)
	})
	return &change
}

// changeReader is the part of a [Table] and a [Bucket] that decides when changes are routed early, ahead of
// other inputs' messages that were stored before them.
//
// A table's load is routed before any record. After the load, changes are merged with the other inputs by
// stored time, unless the stream has lost some changes. A key whose change was overwritten would then be
// missing from the table until the merge reached the key's next change. So the reader holds its time at the
// moment before the loss, and routes all changes up to the stream's end. That is called a catch-up.
type changeReader struct {
	messageReader
	historyGaps

	lastAtSeek uint64    // the stream's last sequence when the pass began
	gapStart   uint64    // of the gap that began the current catch-up, or zero if an earlier pass began it
	lastStamp  time.Time // of the last change taken: no unread or lost change was stored before it
	lostMore   bool      // changes were lost within the load or the current catch-up
	catchUps   int       // in a row
}

// mostCatchUps is how many catch-ups may follow each other because more changes were lost on the way.
// Each is shorter than the last, but with a key that changes all the time there would always be another.
const mostCatchUps = 8

// lossCheck reports whether a table had changes from one sequence up to, but not including, another,
// where the stream now has none. It counts as lost the changes that no later change makes up for.
type lossCheck func(ctx context.Context, from, to uint64) (bool, error)

func (c *changeReader) restart(shardlog.Cursor) {
	*c = changeReader{messageReader: messageReader{State: c.State}, lastAtSeek: c.extent.Last}
	// An earlier pass may have met a loss in a catch-up that it did not finish.
	if next := max(c.Cursor.Seq, c.Cursor.Floor); next > c.Origin.Start && next <= max(c.Cursor.Loaded, c.Cursor.Until) {
		c.lostMore = c.extent.Holes > 0 || c.extent.First > c.Origin.Start
	}
}

func (c *changeReader) offerChange(ctx context.Context, e *shardlog.Entry, check lossCheck) error {
	if unread, err := c.isUnread(e); !unread {
		return err
	}
	if e.Seq > c.Cursor.Seq {
		if err := c.skipTo(ctx, e.Seq, check); err != nil {
			return err
		}
	}
	c.setHead(e)
	return nil
}

// passChange moves the cursor past the head, and returns the sequence that the cursor was at.
func (c *changeReader) passChange() (from uint64) {
	from, c.lastStamp = c.Cursor.Seq, c.Head.Stamp
	c.passHead()
	return from
}

// skipTo moves the cursor over a gap, and begins a catch-up if changes were lost in the gap.
func (c *changeReader) skipTo(ctx context.Context, seq uint64, check lossCheck) error {
	was := c.Cursor.Seq
	err := c.passGap(ctx, seq, func(ctx context.Context, from, to uint64) error {
		if lost, err := check(ctx, from, to); err != nil || !lost {
			return err
		}
		if c.readsAhead() {
			c.lostMore = true
			return nil
		}
		if c.lastStamp.After(c.completeTo) {
			c.completeTo = c.lastStamp
		}
		c.catchUps, c.gapStart = 0, from
		return c.beginCatchUp(ctx)
	})
	if err != nil {
		return err
	}
	return c.movedOn(ctx, was)
}

func (c *changeReader) beginCatchUp(ctx context.Context) error {
	if err := c.refresh(ctx); err != nil {
		return err
	}
	c.Cursor.Until, c.lostMore = c.extent.Last, false
	c.catchUps++
	return nil
}

// movedOn is called after the cursor has advanced from the sequence from. If that finished a load or a
// catch-up during which more changes were lost, movedOn begins another catch-up, up to mostCatchUps in a row.
func (c *changeReader) movedOn(ctx context.Context, from uint64) error {
	c.noteLoadEnd(from)
	if ended := !c.readsAhead() && from <= max(c.Cursor.Loaded, c.Cursor.Until); ended && c.lostMore && c.catchUps < mostCatchUps {
		return c.beginCatchUp(ctx)
	}
	return nil
}
