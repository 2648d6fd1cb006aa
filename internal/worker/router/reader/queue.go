package reader

import (
	"context"
	"sync"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// A queue is full once queueBytes have gathered, counting heldCost for each message besides its data.
const queueBytes, heldCost = 512 << 10, 200

// queue passes messages from the goroutine that fetches them to the one that routes them. Unlike a channel, it
// hands over all that have gathered at once, so the two seldom wake each other.
type queue struct {
	mu       sync.Mutex
	gathered []*shardlog.Entry
	size     int

	filled, emptied Signal

	// Only the routing goroutine uses these.
	taken []*shardlog.Entry
	next  int
}

func newQueue() *queue { return &queue{filled: NewSignal(), emptied: NewSignal()} }

// deliver passes a fetched message on. The message must not be changed afterwards.
type deliver func(*shardlog.Entry) error

// into delivers to a queue, and waits while the queue is full. It raises arrived when the queue was empty.
func into(ctx context.Context, q *queue, arrived Signal) deliver {
	return func(e *shardlog.Entry) error {
		q.mu.Lock()
		q.gathered, q.size = append(q.gathered, e), q.size+len(e.Data)+heldCost
		first, full := len(q.gathered) == 1, q.size >= queueBytes
		q.mu.Unlock()
		if first {
			q.filled.Raise()
			arrived.Raise()
		}
		if full {
			select {
			case <-q.emptied:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	}
}

// ready reports whether there is a message to pop. If there is none, filled is raised by the next.
func (q *queue) ready() bool {
	if q.next < len(q.taken) {
		return true
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.filled.Lower()
	if q.size >= queueBytes {
		q.emptied.Raise()
	}
	q.taken, q.next, q.gathered, q.size = q.gathered, 0, q.taken[:0], 0
	return len(q.taken) > 0
}

// pop returns the next message, once ready has reported one.
func (q *queue) pop() *shardlog.Entry {
	e := q.taken[q.next]
	q.taken[q.next] = nil
	q.next++
	return e
}
