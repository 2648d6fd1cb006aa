package retry

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
)

// target is a shard that letters are fed to.
type target struct {
	shard      int
	writer     *shardlog.BundleWriter
	fedLetters *fedLetters
	mark       *mark.Mark
	clock      clock
	// unsent counts the letters in the next bundle. They enter the summary once it is stored.
	unsent  map[outcome]int
	summary *Summary
}

// openTarget prepares to feed a shard, and reads which letters the shard has been fed before. firstStamp is
// when the output stream's first message was stored.
func openTarget(ctx context.Context, s *store.Store, shard int, shardClock clock, firstStamp time.Time, summary *Summary) (*target, error) {
	m, _, err := s.Output.Mark(ctx, shard)
	if errors.Is(err, natsx.ErrNotFound) {
		m, err = mark.Blank(s.Spec), nil
	}
	if err == nil {
		err = s.AddAncestors(ctx, shard, m)
	}
	if err != nil {
		return nil, fmt.Errorf("shard %d: %w", shard, err)
	}
	// The label shares its message with the records, so small messages get few stretches.
	// The writer allows 220 bytes for each cursor, of which a category's own takes some.
	const cursorSize, categorySize = 220, 160
	categories, perCategory := len(mark.Reasons)*len(s.Spec.Sources), min(1+s.MaxMessage()/(64<<10), 4)
	c, err := shardlog.OpenBundleWriter(ctx, s.Shard(shard), shardlog.Retry, s.MaxMessage(), categories*perCategory)
	if err != nil {
		return nil, err
	}
	if err := c.HashBy(s.Topology()); err != nil {
		return nil, fmt.Errorf("%w; running this again is safe", err)
	}
	return &target{shard, c, readFedLetters(c.Cursors, firstStamp, categories*(perCategory*cursorSize-categorySize)), m, shardClock, map[outcome]int{}, summary}, nil
}

// feed adds the record or the row of a stored letter to the next bundle. It must fit in an empty one.
func (t *target) feed(ctx context.Context, c candidate, result outcome, letter *shardlog.Entry) error {
	item := c.item
	if !t.writer.Add(item) {
		if err := t.store(ctx); err != nil {
			return err
		}
		t.tally()
		if !t.writer.Add(item) {
			panic(fmt.Sprintf("a record of %d bytes does not fit in a bundle with room for %d", len(item.Data), t.writer.Room()))
		}
	}
	t.fedLetters.add(result.category, letter)
	t.unsent[result]++
	return nil
}

// store appends the next bundle, if it has records. It shares nothing with other targets.
func (t *target) store(ctx context.Context) error {
	if t.writer.Empty() {
		return nil
	}
	t.writer.Cursors = t.fedLetters.cursors()
	err := t.clock.advance(ctx)
	if t.clock = (clock{}); err == nil { // from the first record on, the router keeps it going
		err = t.writer.Send(ctx, shardlog.Label{})
	}
	if err != nil {
		return fmt.Errorf("feeding shard %d: %w; running this again is safe", t.shard, err)
	}
	return nil
}

// tally enters the letters of the last bundle in the summary, if it was stored.
func (t *target) tally() {
	if !t.writer.Empty() {
		return
	}
	for result, n := range t.unsent {
		t.summary.counts[result] += n
	}
	clear(t.unsent)
}
