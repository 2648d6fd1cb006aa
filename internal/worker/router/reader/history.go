package reader

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
)

// A history needs every version, so no later change makes up for one that is lost. A lost change
// leaves no key behind. So in the catch-up after a loss, the first change of each key that may have
// lost versions gets a header, which ends the version before it.

// historyGaps is what a [changeReader] keeps to find those changes.
type historyGaps struct {
	// changed has the subjects that have changed in the catch-up that ends at changedUntil.
	changed      map[string]bool
	changedUntil uint64
	afterGap     bool // the head's key may have lost versions just before the head
}

// isHistory reports whether the table keeps earlier versions, which loading it again would lose.
func (c *changeReader) isHistory() bool { return c.Table.Time != "" }

// followsGap reports whether versions of the head's key may have been lost just before the head.
func (c *changeReader) followsGap(ctx context.Context) (bool, error) {
	switch {
	case !c.isHistory() || c.loading() || !c.readsAhead():
		return false, nil
	case c.changed == nil || c.changedUntil != c.Cursor.Until:
		c.changed, c.changedUntil = map[string]bool{}, c.Cursor.Until
	}
	switch {
	case c.changed[c.Head.Subject]:
		return false, nil
	case c.extent.History == 1:
		return true, nil
	}
	c.changed[c.Head.Subject] = true
	if c.extent.History == 0 || len(c.Head.Header["Nats-Rollup"]) > 0 { // as a key's purge has
		return true, nil
	}
	kept, err := c.stream.Count(ctx, c.Head.Subject)
	return kept >= uint64(c.extent.History), err
}

// readAtOnce reports whether the current catch-up began at a gap that a consumer passed while it kept up.
func (c *changeReader) readAtOnce() bool {
	return c.gapStart > c.lastAtSeek && c.extent.Now.Sub(c.Head.Stamp) < keepsUp
}

// keepsUp is how far behind a consumer may be, and still be taken to get each change before the stream deletes it.
const keepsUp = 10 * time.Second

// change returns the head with the router's own headers, in place of any that it came with.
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
