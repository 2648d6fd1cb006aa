package shard

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// An owner's operator is ahead of the stored mark, and the owner may have lost the shard without knowing.
// So what an inquiry has read counts only once the stored mark is still that owner's, and covers the reading.
// The inquirer waits for that, and the owner goes on meanwhile.

var errNotReady = errors.New("the shard is being taken over or divided")

// Inquiries carries inquiries to a shard's owner, which takes them between two entries of the log.
type Inquiries chan inquiry

// NewInquiries returns the channel for one shard.
func NewInquiries() Inquiries { return make(Inquiries, 1) }

// Read looks at a shard's state on its owner's goroutine. It must change nothing, and keep no reference.
// now is by the server's clock.
type Read = func(op operator.Operator, routed shardlog.Cursors, now time.Time)

type inquiry struct {
	read      Read
	abandoned <-chan struct{}
	done      chan<- reading
}

// reading says which commit of which owner covers what an inquiry has read.
type reading struct {
	owner  string
	commit uint64
	err    error
}

// Inquire has the shard's owner call read. If it returns nil, what read saw is committed, and includes all that
// was committed before the call. Otherwise what read saw is void, and read may still be running.
func (s Shard) Inquire(ctx context.Context, inquiries Inquiries, read Read) error {
	done := make(chan reading, 1)
	for asking := inquiries; ; {
		select {
		case asking <- inquiry{read, ctx.Done(), done}:
			asking = nil
		case r := <-done:
			return s.awaitCommit(ctx, r)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s Shard) awaitCommit(ctx context.Context, r reading) error {
	for pause := time.Millisecond; r.err == nil; pause = min(2*pause, 50*time.Millisecond) {
		switch stored, _, err := s.Storage.Mark(ctx); {
		case err != nil:
			return err
		case stored.Owner != r.owner:
			return commit.ErrFenced
		case stored.Commit >= r.commit:
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return r.err
}

// admit runs an inquiry.
func (o *owner) admit(q inquiry) {
	select {
	case <-q.abandoned:
		return
	default:
	}
	// The rows of a torn commit, or the shard's children, may be ahead of the operator.
	if !o.player.Live() || o.builder.made() < o.storedBefore || o.mark.Dividing != 0 {
		q.done <- reading{err: errNotReady}
		return
	}
	q.read(o.player.Operator, o.mark.Routed, o.ticker.now())
	r := reading{owner: o.mark.Owner, commit: o.pipeline.commits, err: o.player.Err()} // a cold part that fails finds nothing
	if o.player.At != o.pipeline.sealed {
		r.commit++ // the next part
		o.bareMark.endWait()
	}
	q.done <- r
}
