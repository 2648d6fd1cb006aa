package commit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// A server with one replica makes a folder for each atomic batch, writes the messages there first, and syncs
// them. So there a small commit goes in steps: plain publishes of a shard's messages and then of its mark, each
// on the condition that the previous mark is still the last.
//
// A step is sent only when the step before it is known to be stored. Otherwise a storage that is nearly full
// could refuse one message and take the next, and what is stored would not be the start of the commit.
const (
	// batchInSteps is about how many steps cost a server with one replica as much as an empty atomic batch does,
	// and stepInBytes how many bytes in a batch cost it one step more.
	batchInSteps, stepInBytes = 56, 8 << 10
	// batchWait is about how long such a server takes over a batch. Each step takes a round trip, so on a
	// slow link a shard with more than one message is quicker in a batch.
	batchWait = 4 * time.Millisecond
)

// errCutShort says that a step was refused for a conflict, after earlier steps had been stored.
var errCutShort = errors.New("the mark changed during the commit")

// Appender is an output stream that takes commits in steps. [*output.Stream] documents the methods.
type Appender interface {
	Append(ctx context.Context, msg *nats.Msg, shard int, previous uint64) error
	CanAppend(msg *nats.Msg) bool
}

// splitIntoSteps returns the parts of each writer, if it is cheaper to store them in steps than in one atomic
// batch. Otherwise it returns nil. steps is what the cheaper way costs.
func (c *Committer) splitIntoSteps(parts []Part) (shares [][]Part, steps int) {
	if c.config.Appender == nil {
		return nil, leastSteps
	}
	first, own, size := 0, 0, 0 // own counts one writer's messages
	roundTrip := time.Duration(c.quickestStep.Load())
	for i, part := range parts {
		if own += len(part.Messages); time.Duration(own-1)*roundTrip > batchWait {
			return nil, batchInSteps
		}
		for _, msg := range part.Messages {
			if part.writer.mayPassToV2() || !c.config.Appender.CanAppend(msg) {
				return nil, batchInSteps
			}
		}
		if size += part.Bytes; i == len(parts)-1 || parts[i+1].writer != part.writer {
			shares, steps = append(shares, parts[first:i+1]), steps+own+1
			first, own = i+1, 0
		}
	}
	if steps > batchInSteps+size/stepInBytes {
		return nil, batchInSteps
	}
	return shares, steps
}

// storeInSteps stores a batch of one writer, and returns the sequence of its mark.
func (c *Committer) storeInSteps(ctx context.Context, b batch) (uint64, error) {
	for i, msg := range b.messages {
		if err := c.config.Appender.Append(ctx, msg, b.claims[0].Shard, b.claims[0].Previous); err != nil {
			return 0, afterSteps(i, err)
		}
	}
	seq, err := c.storeMark(ctx, b.claims[0])
	return seq, afterSteps(len(b.messages), err)
}

// storeMark stores a mark by itself, and learns from that how far away the server is.
func (c *Committer) storeMark(ctx context.Context, claim output.Claim) (uint64, error) {
	start := time.Now()
	seq, err := c.config.Output.Commit(ctx, nil, []output.Claim{claim})
	if took, before := int64(time.Since(start)), c.quickestStep.Load(); err == nil && (before == 0 || took < before) {
		c.quickestStep.CompareAndSwap(before, took)
	}
	return seq, err
}

// afterSteps returns the error of a commit, given that of one step and how many steps were stored before it.
func afterSteps(stored int, err error) error {
	if stored > 0 && errors.Is(err, natsx.ErrConflict) {
		return fmt.Errorf("%w: %w", errCutShort, err)
	}
	return err
}

// storeAtOnce stores a batch atomically, and returns the sequence of its last mark.
func (c *Committer) storeAtOnce(ctx context.Context, b batch) (uint64, error) {
	return c.config.Output.Commit(ctx, b.messages, b.claims)
}
