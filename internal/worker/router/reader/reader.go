// Package reader reads a join's inputs for the router, and merges them into one order.
//
// Each kind of input has a type: a [Stream] reads a source from a user's stream, a [Table] reads
// a table from a subject, a [Bucket] reads a table from a KV bucket, and [Rows] reads one shard of
// another join. What they have in common is their [State]. A [Set] has all the readers of a join.
//
// The router reads in passes. A pass begins by placing each shard's cursor in its stream, and
// goes on from the earliest of those cursors until something returns [ErrNewPass].
package reader

import (
	"context"
	"errors"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// ErrNewPass ends a pass: a log has filled up or has room again, a stream has gone back, or
// a bucket is to be loaded again.
var ErrNewPass = errors.New("the sources are to be read from another place")

// Source is the messages of one input in JetStream. [*source.Stream] documents the methods.
type Source interface {
	Extent(ctx context.Context) (source.Extent, error)
	Holes(ctx context.Context) ([]uint64, error)
	Stamp(ctx context.Context, seq uint64) (time.Time, error)
	Next(ctx context.Context, seq uint64) (shardlog.Entry, error)
	After(ctx context.Context, t time.Time) (shardlog.Entry, error)
	Count(ctx context.Context, subject string) (uint64, error)
	Scan(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error]
	Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error]
	Trim(ctx context.Context, before uint64, cutoff time.Time) error
}

// Reader is a reader of any kind. It embeds the State directly, so that the merge and the router can read the
// state's fields for each record without an interface call.
type Reader struct {
	*State
	Kind
}

// Kind is what a [Stream], a [Table], a [Bucket] and [Rows] each do in their own way.
type Kind interface {
	// Place checks the shards' cursors against the stream as it is now, which may have been
	// restored from a backup. It returns the cursors to replace them with, or nil to leave them.
	Place(ctx context.Context, cursors []shardlog.Cursor) ([]shardlog.Cursor, error)
	// Prefetch starts goroutines in group that fetch messages ahead until ctx ends, and raise arrived when
	// they have something new.
	Prefetch(ctx context.Context, group *errgroup.Group, arrived Signal)

	// Message returns the head as the shards are to get it.
	Message() *shardlog.Entry
	// RecordOrigin returns an identity for the record at the cursor. The identity stays the same after a
	// restore, so the forwarder can recognise a row that is made a second time.
	RecordOrigin(data []byte) record.Origin
	// ClockLimit returns the event time that a shard's clock must not pass before it gets the head.
	ClockLimit() (earliest int64, limited bool)
	// Take moves the cursor past the head.
	Take(ctx context.Context) error

	// restart resets what the kind keeps for one pass, which starts at the given cursor.
	restart(from shardlog.Cursor)
	// offer makes a message the head, unless the cursor is past it.
	offer(ctx context.Context, e *shardlog.Entry) error
	// fill makes the next message the head, if it has been fetched.
	fill(ctx context.Context) error
	// probe asks the server for the next message. If there is none, it moves completeTo on.
	probe(ctx context.Context) error
	// behind reports whether the input is known to go on past the cursor.
	behind() bool
	// patience returns how long to wait for a message that is on its way, before a probe.
	patience() time.Duration
	// repeatsTimes reports whether messages often have the very same time as earlier ones.
	repeatsTimes() bool
}

// A reader that is behind waits for a prefetched message before it asks the server: shortPatience if the
// message is likely to come, and longPatience if it is almost certain to.
const shortPatience, longPatience = 3 * time.Millisecond, 50 * time.Millisecond

// Seek starts a pass at a cursor. furthest is the cursor of the shard that has been sent the most.
func (r Reader) Seek(ctx context.Context, from, furthest shardlog.Cursor) error {
	r.Cursor, r.Head, r.completeTo = moved(r.Cursor, from), nil, time.Time{}
	r.incoming, r.rewinds = newQueue(), rewindWatch{furthest: furthest, found: NewSignal()}
	if err := r.refresh(ctx); err != nil {
		return err
	}
	if r.Table != nil {
		r.Cursor.Loaded = max(r.Cursor.Loaded, r.lastAtCreation())
	}
	r.restart(from)
	return nil
}

// await waits a moment for a message that is likely to be on its way, which is
// cheaper than a probe, and reports whether it came.
func (r Reader) await(ctx context.Context) (came bool, err error) {
	patience := r.patience()
	if !r.behind() || patience == 0 {
		return false, nil
	}
	select {
	case <-r.incoming.filled:
		return true, r.fill(ctx)
	case <-time.After(patience):
		return false, nil
	}
}

// Signal wakes one waiter, now or when it next waits.
type Signal chan struct{}

// NewSignal returns a signal that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Lower takes back a Raise that no waiter has seen.
func (s Signal) Lower() {
	select {
	case <-s:
	default:
	}
}
