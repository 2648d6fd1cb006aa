package commit

import (
	"cmp"
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
)

var (
	// ErrFenced ends a writer when the shard's mark is not the one it last wrote.
	ErrFenced = errors.New("the shard's mark is no longer this owner's")
	errClosed = errors.New("the writer is closed")
)

// Part is a shard's outcomes since its previous part, and the mark after them.
type Part struct {
	// Messages may number at most [Committer.MaxPart].
	Messages []*nats.Msg
	Bytes    int
	Mark     *mark.Mark

	writer *Writer
}

// Writer takes the parts of one owner of one shard. The parts are stored in order. Once the writer
// has ended with an error, no more of them are stored.
type Writer struct {
	committer *Committer
	shard     int
	changed   chan struct{}

	// These belong to Claim, and after that to whoever has made the writer busy.
	last     *mark.Mark // the last mark stored
	previous uint64     // the sequence of last, or of a later copy of it that was stored as a fence
	torn     mark.Torn  // the output that torn batches have stored after last

	// Guarded by the committer's mutex.
	stored uint64 // the Commit of last
	ahead  uint64 // what torn counts
	busy   bool   // whether a batch has parts of it
	turn   turn
	err    error
}

// Claim makes the caller the only one who can commit for a shard, and returns the shard's writer.
// It stores first as the shard's mark, replacing the mark at the sequence previous. From then on
// the server refuses the commits of earlier owners. Such a write is called a fence.
//
// first must have the position of the mark that it replaces, a new Owner, and a Commit of zero. Any
// earlier writer of the shard must be closed. If the storage is full, Claim waits for room.
func (c *Committer) Claim(ctx context.Context, shard int, previous uint64, first *mark.Mark) (*Writer, error) {
	w := &Writer{committer: c, shard: shard, changed: make(chan struct{}, 1), last: first, previous: previous, torn: first.Torn.At(previous)}
	w.reconcile(ctx, true)
	_, err := w.Progress()
	return w, cmp.Or(err, ctx.Err())
}

// Torn returns what Claim has found stored beyond the mark. It must not be called after Submit.
func (w *Writer) Torn() mark.Torn { return w.torn }

// Submit queues a part. It never waits: the caller limits what it has queued.
func (w *Writer) Submit(part Part) {
	part.writer = w
	w.committer.mu.Lock()
	w.committer.queue, w.turn = append(w.committer.queue, part), unasked
	w.committer.mu.Unlock()
	signal(w.committer.wake)
}

// Changed receives when Progress or Ready has news.
func (w *Writer) Changed() <-chan struct{} { return w.changed }

// Progress returns the Commit of the last mark known to be stored, and the
// error that ended the writer, if one has.
func (w *Writer) Progress() (stored uint64, err error) {
	w.committer.mu.Lock()
	defer w.committer.mu.Unlock()
	return w.stored, w.err
}

// Ahead returns how many rows and dead letters a torn commit has stored that no stored mark covers yet.
// They are left out when the owner submits them, so until then the join's settings must not change.
func (w *Writer) Ahead() uint64 {
	w.committer.mu.Lock()
	defer w.committer.mu.Unlock()
	return w.ahead
}

// Close gives up the parts that are not stored. A part that has already been sent may still be
// stored.
func (w *Writer) Close() { w.fail(errClosed) }

func (w *Writer) advance(claim *mark.Mark, seq uint64) {
	w.last, w.previous, w.torn = claim, seq, claim.Torn.At(seq)
	w.publish()
}

// publish tells the owner what is stored.
func (w *Writer) publish() {
	w.committer.mu.Lock()
	w.stored, w.ahead = w.last.Commit, w.torn.Count()
	w.committer.mu.Unlock()
	signal(w.changed)
}

func (w *Writer) fail(err error) {
	w.committer.mu.Lock()
	if w.err == nil {
		w.err = err
	}
	w.committer.mu.Unlock()
	signal(w.changed)
}

// signal sends on a channel if the channel has room.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
