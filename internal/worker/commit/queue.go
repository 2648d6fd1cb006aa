package commit

import (
	"context"
	"fmt"
	"slices"
)

// next returns the index in the queue of the oldest part whose writer is not busy, or -1. The
// caller holds the mutex.
func (c *Committer) next() int {
	return slices.IndexFunc(c.queue, func(part Part) bool { return !part.writer.busy })
}

// awaitPart waits until some part can be taken.
func (c *Committer) awaitPart(ctx context.Context) {
	for {
		c.mu.Lock()
		next := c.next()
		c.mu.Unlock()
		if next >= 0 {
			return
		}
		select {
		case <-c.wake:
		case <-ctx.Done():
			return
		}
	}
}

// take removes a batch's worth of parts from the queue. It takes all of one writer's parts before
// it turns to the writer that has waited next longest, because each writer adds a mark to the
// batch. The writers stay busy until they are released.
func (c *Committer) take() (parts []Part, more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open = false
	most, mostParts := int(c.maxMessages.Load()), int(c.maxParts.Load())
	c.queue = slices.DeleteFunc(c.queue, func(part Part) bool {
		if len(part.Messages) >= most && part.writer.err == nil { // its owner starts again, with smaller parts
			part.writer.err = fmt.Errorf("a part has %d messages and a mark, and the server takes %d in a batch", len(part.Messages), most)
			signal(part.writer.changed)
		}
		return part.writer.err != nil || part.Mark.Commit <= part.writer.stored
	})
	messages, size, full := 0, 0, false
	for next := c.next(); next >= 0 && !full; next = c.next() {
		writer := c.queue[next].writer
		messages++
		c.queue = slices.DeleteFunc(c.queue, func(part Part) bool {
			if full || part.writer != writer {
				return false
			}
			messages, size = messages+len(part.Messages), size+part.Bytes
			if full = len(parts) > 0 && (messages > most || size > c.config.MaxBytes || len(parts) == mostParts); !full {
				parts, writer.busy = append(parts, part), true
			}
			return !full
		})
	}
	return parts, full
}

// release frees the writers of a finished batch, and puts the parts in again back at the front of
// the queue. again is empty if the batch was stored.
func (c *Committer) release(writers []*Writer, again []Part) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(again) == 0 {
		c.pauses.Reset()
	}
	c.queue = slices.Insert(c.queue, 0, again...)
	for _, writer := range writers {
		writer.busy = false
	}
	signal(c.wake)
}
