package shard

import (
	"context"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// At one of these limits, reading waits for commits.
const (
	maxMessagesInFlight = 2 * natsx.MaxBatch
	maxBytesInFlight    = 32 << 20 // of all shards together
	maxPartsInFlight    = 64
)

// pipeline hands parts to the committer, and does the duties of each once it is stored.
type pipeline struct {
	writer   *commit.Writer
	do       func(duties)
	maxBytes int // this shard's share

	commits uint64        // parts submitted
	sealed  mark.Position // of the last part submitted
	pending []pendingPart // the parts not yet known to be stored, oldest first
	// messages and bytes add up the pending parts.
	messages, bytes int
}

type pendingPart struct {
	commit          uint64
	messages, bytes int
	duties          duties
}

// submit hands a part and its mark to the committer. m must describe the shard just after the part's outcomes,
// and the caller must not use m again.
func (p *pipeline) submit(next part, m *mark.Mark) {
	p.commits++
	m.Commit, p.sealed = p.commits, m.Position
	p.writer.Submit(commit.Part{Messages: next.messages, Bytes: next.bytes, Mark: m})
	p.pending = append(p.pending, pendingPart{m.Commit, len(next.messages), next.bytes, next.duties})
	p.messages += len(next.messages)
	p.bytes += next.bytes
}

// answerLater sends answers once every part so far is stored.
func (p *pipeline) answerLater(answers []answer) {
	if last := len(p.pending) - 1; last >= 0 {
		p.pending[last].duties.answers = append(p.pending[last].duties.answers, answers...)
	} else {
		p.do(duties{answers: answers})
	}
}

// collect does the duties of the parts that have been stored.
func (p *pipeline) collect() error {
	stored, err := p.writer.Progress()
	for len(p.pending) > 0 && p.pending[0].commit <= stored {
		f := p.pending[0]
		p.pending = slices.Delete(p.pending, 0, 1)
		p.messages -= f.messages
		p.bytes -= f.bytes
		p.do(f.duties)
	}
	return err
}

func (p *pipeline) idle() bool { return len(p.pending) == 0 }

// awaitRoom waits until the pending parts are under their limits.
func (p *pipeline) awaitRoom(ctx context.Context) error {
	return p.await(ctx, func() bool {
		return p.messages < maxMessagesInFlight && p.bytes < p.maxBytes && len(p.pending) < maxPartsInFlight
	})
}

// drain waits until every part is stored.
func (p *pipeline) drain(ctx context.Context) error { return p.await(ctx, p.idle) }

func (p *pipeline) await(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-p.writer.Changed():
			if err := p.collect(); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
