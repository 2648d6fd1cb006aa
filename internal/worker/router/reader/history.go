package reader

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
)

// A history needs every version of a key, so a later change does not make up for a lost change. The stream
// does not say which key a lost change had. So during the catch-up after a loss (see [changeReader]), the
// reader adds a gap header to the first change of each key that may have lost versions. The header tells the
// shard to stop relying on the key's previous version.

// historyGaps is the state with which a [changeReader] finds the changes that need a gap header.
type historyGaps struct {
	// changed has the hashes of the subjects that have changed in the catch-up that ends at changedUntil.
	changed      map[uint64]bool
	changedUntil uint64
	afterGap     bool // the head's key may have lost versions just before the head
}

// isHistory reports whether the table keeps earlier versions, which loading it again would lose.
func (c *changeReader) isHistory() bool { return c.Table.Time != "" }

// followsGap reports whether versions of the head's key may have been lost just before the head.
func (c *changeReader) followsGap(ctx context.Context) (bool, error) {
	switch {
	case !c.isHistory() || c.loading() || !c.readsAhead():
		c.changed = nil
		return false, nil
	case c.changed == nil || c.changedUntil != c.Cursor.Until:
		c.changed, c.changedUntil = map[uint64]bool{}, c.Cursor.Until
	}
	subject := maphash.String(subjectSeed, c.Head.Subject)
	switch {
	case c.changed[subject]:
		return false, nil
	case c.extent.History == 1:
		return true, nil
	}
	c.changed[subject] = true
	if c.extent.History == 0 || len(c.Head.Header["Nats-Rollup"]) > 0 { // as a key's purge has
		return true, nil
	}
	kept, err := c.stream.Count(ctx, c.Head.Subject)
	return kept >= uint64(c.extent.History), err
}

// readAtOnce reports whether the reader was keeping up with the stream when it met the gap that began the
// current catch-up: the gap is among messages stored during this pass, and the head is recent.
func (c *changeReader) readAtOnce() bool {
	return c.gapStart > c.lastAtSeek && c.extent.Now.Sub(c.Head.Stamp) < keepsUp
}

// keepsUp is how far behind a consumer may be, and still be taken to get each change before the stream deletes it.
const keepsUp = 10 * time.Second

// change returns the head, less any headers that only the router may set. It adds the gap header if versions
// of the head's key may have been lost.
func (c *changeReader) change() *shardlog.Entry {
	if c.afterGap {
		return withHeader(withoutOwnHeaders(c.Head), record.GapHeader, "true")
	}
	return withoutOwnHeaders(c.Head)
}

// withHeader adds a header to what [withoutOwnHeaders] has returned.
func withHeader(e *shardlog.Entry, name, value string) *shardlog.Entry {
	change := *e
	if len(e.Header) == 0 {
		change.Header = map[string][]string{}
	}
	change.Header[name] = []string{value}
	return &change
}
