package router

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// mirrorPause is the time between probes of a mirror that a record waits for.
const mirrorPause = 100 * time.Millisecond

// mirrorClock works out how far a mirror is complete. A mirror keeps its origin's
// stored times, so the server's own clock says nothing about that.
type mirrorClock struct {
	complete time.Time
	last     uint64   // the last sequence that the mirror is known to have copied
	heard    hearings // since it copied that sequence
}

// copied notes a message in the mirror: no later one was stored before it.
func (c *mirrorClock) copied(seq uint64, stamp time.Time) {
	c.last = seq
	c.heard.forget()
	c.reach(stamp)
}

func (c *mirrorClock) reach(t time.Time) {
	if t.After(c.complete) {
		c.complete = t
	}
}

// read returns a time that no message after the extent was stored before, or zero.
func (c *mirrorClock) read(ctx context.Context, stream Source, extent *source.Extent) (time.Time, error) {
	if extent.Last > c.last {
		// The stream's own last time may be that of a sequence that it skipped just now.
		stamp, err := stream.Stamp(ctx, extent.Last)
		if err != nil && !errors.Is(err, natsx.ErrNotFound) {
			return time.Time{}, err
		}
		c.copied(extent.Last, stamp)
	}
	c.hear(extent.Mirror)
	return c.complete, nil
}

func (c *mirrorClock) hear(origin *source.Upstream) {
	if origin.Lag > 0 || origin.Heard.IsZero() {
		c.heard.forget()
		return
	}
	c.reach(c.heard.add(origin.Heard))
}

// awaitsMirror reports whether the reader has read all that a mirror has copied.
func (s *sourceReader) awaitsMirror() bool { return s.head == nil && s.extent.Mirror != nil }
