package copyclock

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// Stamps gives the stored time of a stream's message. [*source.Stream] documents the method.
type Stamps interface {
	Stamp(ctx context.Context, seq uint64) (time.Time, error)
}

// Mirror works out how far a mirror is complete. A mirror keeps its origin's
// stored times, so the server's own clock says nothing about that.
type Mirror struct {
	complete time.Time
	last     uint64   // the last sequence that the mirror is known to have copied
	heard    hearings // since it copied that sequence
}

// Copied records that the mirror has copied the message at seq, and so is complete up to that message's stamp.
func (c *Mirror) Copied(seq uint64, stamp time.Time) {
	c.last = seq
	c.heard.forget()
	c.reach(stamp)
}

func (c *Mirror) reach(t time.Time) {
	if t.After(c.complete) {
		c.complete = t
	}
}

// Complete returns the time up to which the mirror is complete, or zero if that is unknown. Any message that
// the mirror copies after extent.Last will have a stored time at or after the result.
func (c *Mirror) Complete(ctx context.Context, stream Stamps, extent *source.Extent) (time.Time, error) {
	if extent.Last > c.last {
		// The stream's own last time may be that of a sequence that it skipped just now.
		stamp, err := stream.Stamp(ctx, extent.Last)
		if err != nil && !errors.Is(err, natsx.ErrNotFound) {
			return time.Time{}, err
		}
		c.Copied(extent.Last, stamp)
	}
	c.hear(extent.Mirror)
	return c.complete, nil
}

func (c *Mirror) hear(origin *source.Upstream) {
	if origin.Lag > 0 || origin.Heard.IsZero() {
		c.heard.forget()
		return
	}
	c.reach(c.heard.add(origin.Heard))
}
