package ingest

import (
	"sync"
	"time"

	"github.com/jetjoin/jetjoin/pkg/feed"
)

// batcher fills one batch while the one before is being published. A batch that
// is ready holds up add until it is taken.
type batcher struct {
	ready   chan []feed.Record
	linger  time.Duration
	stopped chan struct{}
	stop    func()

	mu    sync.Mutex
	batch []feed.Record
	bytes int
	timer *time.Timer // offers a batch that is slow to fill
}

func newBatcher(linger time.Duration) *batcher {
	b := &batcher{ready: make(chan []feed.Record), linger: linger, stopped: make(chan struct{})}
	b.stop = sync.OnceFunc(func() { close(b.stopped) })
	b.timer = time.AfterFunc(linger, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.offer()
	})
	return b
}

func (b *batcher) add(rec feed.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.batch) == 0 {
		b.timer.Reset(b.linger)
	}
	if b.batch, b.bytes = append(b.batch, rec), b.bytes+len(rec.Data); b.bytes >= batchBytes {
		b.offer()
	}
}

func (b *batcher) offer() {
	if len(b.batch) == 0 {
		return
	}
	select {
	case b.ready <- b.batch:
		b.batch, b.bytes = make([]feed.Record, 0, len(b.batch)), 0
	case <-b.stopped:
	}
}

// rest stops the batcher, and returns the records that were in no batch yet.
func (b *batcher) rest() (records []feed.Record) {
	b.stop()
	b.mu.Lock()
	defer b.mu.Unlock()
	records, b.batch = b.batch, nil
	return records
}
