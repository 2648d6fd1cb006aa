package match

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
)

// hotKeyCache remembers, for each key whose collected rows are abridged, work that the key's next
// row need not repeat. It only saves time: forgetting it, as a snapshot does, changes no outcome.
//
// While it has any key, it is the [records.Watcher] of the waiting records.
type hotKeyCache struct {
	keys    map[string]*hotKey
	waiting *records.Waiting
	trees   records.Group // scratch
	folded  int           // counts the records that sliding folds have taken
}

type hotKey struct {
	// joined has, by source, a span of time in which every record is in a row.
	joined   []clock.Span
	oversize oversize
	folds    []*slidingFold
}

// oversize is a set of records that by themselves make a row too large.
type oversize struct {
	arrays []*record.Pick // the fields that were measured
	spans  []clock.Span   // by source: the times of the records
	size   int            // of their values together
}

func newHotKeyCache(waiting *records.Waiting, sources int) hotKeyCache {
	return hotKeyCache{keys: map[string]*hotKey{}, waiting: waiting, trees: make(records.Group, sources)}
}

func emptySpans(n int) []clock.Span { return slices.Repeat([]clock.Span{clock.Empty()}, n) }

// of returns the entry for a record's key, which it adds if need be.
func (c *hotKeyCache) of(r records.Ref) *hotKey {
	key := c.waiting.Store.Key(r)
	if c.keys[string(key)] == nil {
		c.keys[string(key)], c.waiting.Watcher = &hotKey{joined: emptySpans(len(c.trees))}, c
	}
	return c.keys[string(key)]
}

// tree returns the tree of a source's records with the key of r.
func (c *hotKeyCache) tree(r records.Ref, source int) records.Ref {
	return c.waiting.Index.Find(r, c.trees)[source]
}

// Entered notes a record that begins to wait, and so is in no row.
func (c *hotKeyCache) Entered(r records.Ref) {
	if hot := c.keys[string(c.waiting.Store.Key(r))]; hot != nil {
		rec := c.waiting.Slot(r)
		if hot.noteEntered(rec); hot.joined[rec.Source].Has(rec.Time) {
			hot.joined[rec.Source].To = rec.Time - 1
		}
	}
}

// Left notes a record that waits no more. A key is forgotten with its last anchor.
func (c *hotKeyCache) Left(r records.Ref) {
	key, rec := c.waiting.Store.Key(r), c.waiting.Slot(r)
	switch hot := c.keys[string(key)]; {
	case hot == nil:
	case c.tree(r, anchor) == records.None:
		if delete(c.keys, string(key)); len(c.keys) == 0 {
			c.waiting.Watcher = nil
		}
	default:
		if hot.noteLeft(rec); hot.oversize.size > 0 && hot.oversize.spans[rec.Source].Has(rec.Time) {
			hot.oversize = oversize{}
		}
	}
}

// Cleared forgets every key.
func (c *hotKeyCache) Cleared() {
	clear(c.keys)
	c.waiting.Watcher = nil
}
