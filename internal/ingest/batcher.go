package ingest

import (
	"math"
	"sync"
	"time"

	"github.com/jetjoin/jetjoin/internal/ingest/publish"
)

// batcher packs the next batch while the previous batch is being published. Once a batch is ready,
// add blocks until that batch is taken.
type batcher struct {
	ready   chan publish.Batch
	linger  time.Duration
	stopped chan struct{}
	stop    func()

	mu     sync.Mutex
	packer *publish.Packer
	bytes  int
	unsent publish.Batch // the batch that was ready, but not yet taken, when the batcher stopped
	timer  *time.Timer   // offers a batch that is slow to fill
}

func newBatcher(packer *publish.Packer, linger time.Duration) *batcher {
	b := &batcher{ready: make(chan publish.Batch), packer: packer, linger: linger, stopped: make(chan struct{})}
	b.stop = sync.OnceFunc(func() { close(b.stopped) })
	b.timer = time.AfterFunc(linger, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.offer()
	})
	return b
}

func (b *batcher) add(rec *publish.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bytes == 0 {
		b.timer.Reset(b.linger)
	}
	b.packer.Add(rec, math.MaxInt)
	if b.bytes += len(rec.Data); b.bytes >= batchBytes {
		b.offer()
	}
}

func (b *batcher) offer() {
	if b.bytes == 0 || b.unsent.Records > 0 {
		return
	}
	batch := b.packer.Take()
	select {
	case b.ready <- batch:
	case <-b.stopped:
		b.unsent = batch
	}
	b.bytes = 0
}

// rest stops the batcher, and returns the records that were in no batch that was taken.
func (b *batcher) rest() publish.Batch {
	b.stop()
	b.mu.Lock()
	defer b.mu.Unlock()
	last := b.packer.Take()
	return publish.Batch{Stages: append(b.unsent.Stages, last.Stages...), Records: b.unsent.Records + last.Records}
}
