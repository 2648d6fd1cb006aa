// Package commit stores the outcomes of all a worker's shards, each exactly
// once. What they gather during one commit goes into the next as one atomic
// batch, because a batch is dear and its size is not.
package commit

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/store"
)

const (
	// MaxPartMessages is small enough for whole parts to fill a batch well.
	MaxPartMessages = store.MaxBatch/10 - 1
	// pace is the least time from one batch that is not full to the next.
	pace = 2 * time.Millisecond
)

var (
	// ErrFenced ends a lane when the shard's mark is not the one it last wrote.
	ErrFenced = errors.New("the shard's mark is no longer this owner's")

	errClosed = errors.New("the lane is closed")
)

// Output is the output stream. [*store.Store] documents the methods.
type Output interface {
	Commit(ctx context.Context, messages []*nats.Msg, claims []store.Claim) (uint64, error)
	Mark(ctx context.Context, shard int) (*mark.Mark, uint64, error)
}

// Config is what a Committer needs.
type Config struct {
	Output Output
	// MaxBytes limits a batch of more than one part.
	MaxBytes int
	Logger   *slog.Logger
	// OnCommit, if set, is told how long each stored batch took.
	OnCommit func(time.Duration)
}

// Committer stores the parts of its lanes.
type Committer struct {
	config Config
	wake   chan struct{}

	mu    sync.Mutex
	queue []Part
}

// New returns a Committer, which stores nothing until it runs.
func New(config Config) *Committer { return &Committer{config: config, wake: make(chan struct{}, 1)} }

// Run commits until ctx ends.
func (c *Committer) Run(ctx context.Context) {
	for ctx.Err() == nil {
		parts, more := c.take()
		if len(parts) == 0 {
			select {
			case <-c.wake:
			case <-ctx.Done():
			}
			continue
		}
		start := time.Now()
		if c.commit(ctx, parts); !more {
			sleep(ctx, pace-time.Since(start))
		}
	}
}

// take removes a batch's worth of parts from the queue. It takes all that a lane
// has before it turns to the next longest waiting, because each lane costs a mark.
func (c *Committer) take() (parts []Part, more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	messages, bytes, full := 0, 0, false
	for len(c.queue) > 0 && !full {
		lane := c.queue[0].lane
		messages++
		c.queue = slices.DeleteFunc(c.queue, func(part Part) bool {
			if full || part.lane != lane {
				return false
			}
			messages, bytes = messages+len(part.Messages), bytes+part.Bytes
			if full = len(parts) > 0 && (messages > store.MaxBatch || bytes > c.config.MaxBytes); !full {
				parts = append(parts, part)
			}
			return !full
		})
	}
	return parts, full
}

// commit returns when every part is stored or its lane has ended.
//
// Sending a batch again is safe even while an earlier try may be in flight:
// both expect the same marks, so at most one is stored.
func (c *Committer) commit(ctx context.Context, parts []Part) {
	for delay := time.Duration(0); sleep(ctx, delay); delay = min(2*delay+10*time.Millisecond, time.Second) {
		b := c.assemble(parts)
		if len(b.claims) == 0 {
			return
		}
		start := time.Now()
		last, err := c.config.Output.Commit(ctx, b.messages, b.claims)
		if err != nil {
			if !errors.Is(err, store.ErrConflict) && ctx.Err() == nil {
				c.config.Logger.Warn("a commit failed and will be tried again", "error", err)
			}
			c.resolve(ctx, b, err)
			continue
		}
		for i, lane := range b.lanes {
			lane.advance(b.claims[i].Mark, last-uint64(len(b.lanes)-1-i))
		}
		if c.config.OnCommit != nil {
			c.config.OnCommit(time.Since(start))
		}
		return
	}
}

// batch has one claim for each of its lanes: the mark of that lane's last part.
type batch struct {
	messages []*nats.Msg
	lanes    []*Lane
	claims   []store.Claim
}

// assemble makes a batch of the parts that are still to be stored.
func (c *Committer) assemble(parts []Part) (b batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, part := range parts {
		lane := part.lane
		if lane.err != nil || part.Mark.Commit <= lane.stored {
			continue
		}
		b.messages = append(b.messages, part.Messages...)
		if i := slices.Index(b.lanes, lane); i >= 0 {
			b.claims[i].Mark = part.Mark
		} else {
			b.lanes = append(b.lanes, lane)
			b.claims = append(b.claims, store.Claim{Shard: lane.shard, Previous: lane.previous, Mark: part.Mark})
		}
	}
	return b
}

// resolve finds out from the marks what became of a batch that got no ack.
func (c *Committer) resolve(ctx context.Context, b batch, cause error) {
	for i, lane := range b.lanes {
		claim := b.claims[i]
		found, seq, err := c.config.Output.Mark(ctx, lane.shard)
		switch {
		case errors.Is(cause, nats.ErrMaxPayload): // the parts were made for a server with a higher limit
			lane.fail(cause)
		case errors.Is(err, store.ErrNoStream):
			lane.fail(err)
		case err != nil && seq == 0 && !errors.Is(err, store.ErrNotFound):
			return // the next try asks again
		case seq == claim.Previous: // not stored, or not yet
		case err == nil && found.Owner == claim.Mark.Owner && found.Commit == claim.Mark.Commit:
			lane.advance(found, seq)
		default:
			lane.fail(ErrFenced)
		}
	}
}

// sleep reports whether ctx is still going after d.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
