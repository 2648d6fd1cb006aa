package commit

import (
	"context"
	"sync/atomic"
	"time"
)

// A server with one replica makes a folder and syncs files for each batch, so a trickle
// of rows that were each committed at once would keep most of a core busy.
const (
	// pace is the least time from one batch that is not full to the next.
	pace = 2 * time.Millisecond
	// A small batch is held back for lingerFactor times as long as the last commit took, but never
	// so long that storing it would take more than storedWithin in all.
	lingerFactor, storedWithin = 8, 19 * time.Millisecond
	// A batch with this many messages, or this many bytes, is not held back.
	worthMessages, worthBytes = 8, 32 << 10
)

// pacer holds a small batch back so that more parts can join it. The first batch after a quiet spell
// goes at once.
type pacer struct {
	lingers         bool
	messages, bytes atomic.Int64 // gathered for the next batch
	urged           chan struct{}
	holding         atomic.Bool

	// These belong to the committer's goroutine.
	began  time.Time // the last commit
	ended  time.Time // the last commit that needed a batch, which a mark by itself does not
	linger time.Duration
}

// gather notes a part for the next batch.
func (p *pacer) gather(part Part) {
	messages, bytes := p.messages.Add(int64(len(part.Messages))), p.bytes.Add(int64(part.Bytes))
	if messages >= worthMessages || bytes >= worthBytes {
		p.urge()
	}
}

// urge ends the holding back of the next batch.
func (p *pacer) urge() { signal(p.urged) }

// hold waits until it is time for a batch whose oldest part was submitted at a given time.
func (p *pacer) hold(ctx context.Context, oldest time.Time) {
	if oldest.Sub(p.ended) < p.linger {
		p.holding.Store(true)
		select {
		case <-time.After(p.linger - time.Since(oldest)):
		case <-p.urged:
		case <-ctx.Done():
		}
		p.holding.Store(false)
	}
	sleep(ctx, pace-time.Since(p.began))
}

// begin must be called before the parts of a batch are taken, so that a call of urge for the batch
// after it is not lost.
func (p *pacer) begin() {
	p.began = time.Now()
	p.messages.Store(0)
	p.bytes.Store(0)
	select {
	case <-p.urged:
	default:
	}
}

// end notes that a batch is stored.
func (p *pacer) end(b batch) {
	if p.lingers && len(b.messages)+len(b.claims) > 1 {
		p.ended = time.Now()
		took := p.ended.Sub(p.began)
		p.linger = min(lingerFactor*took, storedWithin-took)
	}
}
