// Package commit stores the rows and dead letters of all a worker's shards, each exactly once.
//
// A shard's owner claims a [Writer], and submits parts to it. A [Part] is some output together
// with the mark that says how far into its log the shard had got by then. Parts that are
// submitted during one commit go into the next commit as one atomic batch, because a batch
// costs the server much the same whatever its size. With one replica that cost is high, so
// there a small commit goes in steps: each shard's messages one by one, and then its mark.
//
// A commit is called torn if only its first messages are stored. That happens when its steps are
// cut short, or when the server runs out of room within a batch. Its stored rows are counted,
// and left out when they are submitted again.
package commit

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/cenkalti/backoff/v5"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// maxBatches is how many batches may be in flight at once, each for different shards. A further
// batch is started only if the previous batch was full, so that the server has the next batch at
// hand while it syncs or replicates.
const maxBatches = 4

// Output is the output stream. [*output.Stream] documents the methods.
type Output interface {
	Commit(ctx context.Context, messages []*nats.Msg, claims []output.Claim) (uint64, error)
	Mark(ctx context.Context, shard int) (*mark.Mark, uint64, error)
	CountTorn(ctx context.Context, shard int, torn *mark.Torn) error
	Abandon(ctx context.Context, shard int, batch string) error
}

// Config is what a Committer needs.
type Config struct {
	Output Output
	Join   string // its name
	// MaxBytes limits a batch of more than one part.
	MaxBytes int
	// Appender, if set, takes small commits in steps. That pays only with one replica.
	Appender Appender
	Logger   *slog.Logger
	// OnCommit, if set, is told how long each stored batch took.
	OnCommit func(time.Duration)
}

// Committer stores the parts of its writers.
type Committer struct {
	config Config
	wake   chan struct{}
	pacer  pacer
	// maxMessages is what the server takes in a batch.
	maxMessages atomic.Int64
	// maxParts limits the parts in a batch. It falls to one after a failure and doubles with each
	// success, so that nearly full storage may still have room for a batch and its marks.
	maxParts atomic.Int64
	// quickestStep stands for a round trip to the server, in nanoseconds.
	quickestStep atomic.Int64

	refusal atomic.Pointer[refusal]
	// recovering counts the failed batches that are being looked into. While there are any,
	// the success of another batch does not clear refusal.
	recovering atomic.Int64

	mu     sync.Mutex
	queue  []Part
	open   bool      // the next commit begins as soon as it has a part
	asking []*Writer // those that wait for it to open
	pauses *backoff.ExponentialBackOff
}

// New returns a Committer, which stores nothing until it runs.
func New(config Config) *Committer {
	c := &Committer{config: config, wake: make(chan struct{}, 1), pacer: newPacer(), pauses: newPauses()}
	c.maxMessages.Store(natsx.MaxBatch)
	c.maxParts.Store(natsx.MaxBatch)
	return c
}

// MaxPart is how many messages a part may have. It is small enough for whole parts
// to fill a batch well.
func (c *Committer) MaxPart() int { return int(min(natsx.MaxBatch/10, c.maxMessages.Load())) - 1 }

// refusal is the error of the latest write in a run of failed writes, and when that run began.
type refusal struct {
	err       error
	since, at time.Time
}

// Blocked says why nothing can be stored for now. It is empty unless the storage is full, or writes
// have been failing for longer than an election takes.
func (c *Committer) Blocked() string {
	const lasting = 10 * time.Second
	if r := c.recentRefusal(); r != nil && (errors.Is(r.err, natsx.ErrFull) || r.at.Sub(r.since) > lasting) {
		return r.err.Error()
	}
	return ""
}

func (c *Committer) recentRefusal() *refusal {
	const recent = 5 * time.Second // longer than from one try to the next
	if r := c.refusal.Load(); r != nil && time.Since(r.at) < recent {
		return r
	}
	return nil
}

func (c *Committer) warn(message string, err error) {
	c.config.Logger.Warn(message, "error", err)
	now := time.Now()
	c.refusal.Store(&refusal{err, cmp.Or(c.recentRefusal(), &refusal{since: now}).since, now})
}

// Run commits until ctx ends.
func (c *Committer) Run(ctx context.Context) {
	var sending sync.WaitGroup
	defer sending.Wait()
	slots := make(chan struct{}, maxBatches)
	for more := false; ctx.Err() == nil; {
		if more {
			c.invite() // or a quiet shard would get no turn while others fill every batch
		} else {
			c.pacer.pause(ctx)
			c.awaitInvited(c.invite())
			c.awaitPart(ctx)
		}
		var parts []Part
		if parts, more = c.take(); len(parts) == 0 || ctx.Err() != nil {
			continue
		}
		shares, steps := c.splitIntoSteps(parts)
		if !more {
			c.pacer.charge(steps)
		}
		if more && c.refusal.Load() == nil {
			slots <- struct{}{} // each is freed when ctx ends, if not before
			sending.Go(func() {
				c.sendAll(ctx, parts, shares)
				<-slots
			})
		} else {
			c.sendAll(ctx, parts, shares)
		}
	}
}

// sendAll sends parts in one atomic batch or, if they have been split into shares, all shares at once in steps.
func (c *Committer) sendAll(ctx context.Context, parts []Part, shares [][]Part) {
	if shares == nil {
		c.send(ctx, parts, c.storeAtOnce)
		return
	}
	var others sync.WaitGroup
	for _, share := range shares[1:] {
		others.Go(func() { c.send(ctx, share, c.storeInSteps) })
	}
	c.send(ctx, shares[0], c.storeInSteps)
	others.Wait()
}

// method is a way to store a batch. It returns the sequence of the last mark.
type method func(context.Context, batch) (uint64, error)

// send tries once to store parts that have been taken, and puts them back if it fails.
func (c *Committer) send(ctx context.Context, parts []Part, store method) {
	b := c.assemble(parts)
	err := c.commit(ctx, b, store)
	if err == nil {
		c.release(b.writers, nil)
		return
	}
	c.recover(ctx, b, err)
	sleep(ctx, c.nextPause())
	c.release(b.writers, parts)
}

func (c *Committer) commit(ctx context.Context, b batch, store method) error {
	start := time.Now()
	last, err := store(ctx, b)
	if err != nil {
		return err
	}
	for i, writer := range b.writers {
		writer.advance(b.claims[i].Mark, last-uint64(len(b.writers)-1-i))
	}
	if c.recovering.Load() == 0 {
		c.refusal.Store(nil)
	}
	if c.maxParts.Store(min(2*c.maxParts.Load(), natsx.MaxBatch)); c.config.OnCommit != nil {
		c.config.OnCommit(time.Since(start))
	}
	return nil
}

// recover finds out, for each writer of a failed batch, how much of the batch was stored. It returns
// when each writer knows that or has ended.
func (c *Committer) recover(ctx context.Context, b batch, cause error) {
	c.recovering.Add(1)
	defer c.recovering.Add(-1)
	failure, _ := errors.AsType[*natsx.BatchError](cause)
	conflict := errors.Is(cause, natsx.ErrConflict)
	refusedWhole := conflict && !errors.Is(cause, errCutShort)
	switch {
	case conflict || ctx.Err() != nil:
	case failure != nil && failure.Limit > 0:
		c.config.Logger.Info("batches are made smaller, to fit the server's limit", "messages", failure.Limit)
		c.maxMessages.Store(int64(failure.Limit))
		refusedWhole = true
	default:
		c.warn("a commit failed and will be tried again", cause)
		c.maxParts.Store(1)
	}
	var reconciling sync.WaitGroup
	for _, writer := range b.writers {
		if errors.Is(cause, nats.ErrMaxPayload) { // the parts were made for a server with a higher limit
			writer.fail(cause)
			continue
		}
		if !refusedWhole && failure != nil {
			writer.torn.Batches = append(writer.torn.Batches, failure.ID)
		}
		reconciling.Go(func() { writer.reconcile(ctx, !refusedWhole) })
	}
	reconciling.Wait()
}

// newPauses returns the pauses between tries of a write that keeps failing.
func newPauses() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
}

// nextPause returns how long to wait after a failed batch. Each failure in a row doubles it.
func (c *Committer) nextPause() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pauses.NextBackOff()
}

// sleep waits for d, or until ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
}
