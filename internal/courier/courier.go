// Package courier appends bundles of records to a shard's log, each on the
// condition that no other of its kind has come in between.
//
// That is all exactly-once copying takes: whoever appends next has read the last
// bundle's cursors. After any error, open a new courier and go on from those.
package courier

import (
	"context"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

// targetSize is where a bundle counts as full. One large record may exceed it.
const targetSize = 256 << 10

// Courier gathers and sends the bundles of one kind for one shard.
type Courier struct {
	// Cursors go out with each bundle. They must be moved past every record
	// added to it, and start as those of the last bundle.
	Cursors shardlog.Cursors

	log      *store.Shard
	kind     shardlog.Kind
	previous uint64
	room     int // for items, in one message
	items    []byte
	bundle   []byte
}

// Open returns a courier whose labels will have at most the given number of cursors.
func Open(ctx context.Context, s *store.Store, shard int, kind shardlog.Kind, cursors int) (*Courier, error) {
	const labelSize, cursorSize = 256, 220 // with the headers, and with a long name
	log := s.Shard(shard)
	label, previous, err := log.LastBundle(ctx, kind)
	if label.Cursors == nil {
		label.Cursors = shardlog.Cursors{}
	}
	room := s.MaxMessage() - labelSize - cursors*cursorSize
	return &Courier{Cursors: label.Cursors, log: log, kind: kind, previous: previous, room: room}, err
}

// Room is the most that one item can take, as [shardlog.AppendItem] encodes it.
func (c *Courier) Room() int { return c.room }

// Empty reports whether there is no record to send.
func (c *Courier) Empty() bool { return len(c.items) == 0 }

// Add puts a record in the next bundle. It returns false if there is no room:
// then Send and add it again or, if the bundle was empty, it is too large.
func (c *Courier) Add(item *shardlog.Item) bool {
	before := len(c.items)
	c.items = shardlog.AppendItem(c.items, item)
	if len(c.items) > c.room || before > 0 && len(c.items) > targetSize {
		c.items = c.items[:before]
		return false
	}
	return true
}

// Send appends the records added so far, if any, under a label with the cursors.
func (c *Courier) Send(ctx context.Context, label shardlog.Label) (err error) {
	label.Cursors = c.Cursors
	if c.bundle, err = shardlog.AppendBundle(c.bundle[:0], label, c.items); err != nil {
		return err
	}
	c.items = c.items[:0]
	c.previous, err = c.log.AppendBundle(ctx, c.kind, c.previous, c.bundle)
	return err
}

// Last returns the sequence of the last bundle in the log.
func (c *Courier) Last() uint64 { return c.previous }
