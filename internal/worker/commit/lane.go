package commit

import (
	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
)

// Part is a shard's outcomes since its previous part, and the mark after them.
type Part struct {
	// Messages may number at most [MaxPartMessages].
	Messages []*nats.Msg
	Bytes    int
	Mark     *mark.Mark

	lane *Lane
}

// Lane carries the parts of one owner of one shard. They are stored in order
// until the first failure, and none after it.
type Lane struct {
	committer *Committer
	shard     int
	changed   chan struct{}

	// Guarded by the committer's mutex.
	previous uint64 // the sequence of the shard's last mark
	stored   uint64 // the Commit of the last part stored
	err      error
}

// Open returns a lane whose first part is stored only if the shard's mark is
// still at the given sequence. Any earlier lane of the shard must be closed.
func (c *Committer) Open(shard int, previous uint64) *Lane {
	return &Lane{committer: c, shard: shard, previous: previous, changed: make(chan struct{}, 1)}
}

// Submit queues a part. It never waits: the caller limits what it has queued.
func (l *Lane) Submit(part Part) {
	part.lane = l
	l.committer.mu.Lock()
	l.committer.queue = append(l.committer.queue, part)
	l.committer.mu.Unlock()
	signal(l.committer.wake)
}

// Changed receives when Progress has news.
func (l *Lane) Changed() <-chan struct{} { return l.changed }

// Progress returns the Commit of the last mark known to be stored, and the
// error that ended the lane, if one has.
func (l *Lane) Progress() (stored uint64, err error) {
	l.committer.mu.Lock()
	defer l.committer.mu.Unlock()
	return l.stored, l.err
}

// Close gives up the parts that are not stored. One in flight may still be.
func (l *Lane) Close() { l.fail(errClosed) }

func (l *Lane) advance(claim *mark.Mark, seq uint64) {
	l.committer.mu.Lock()
	l.previous, l.stored = seq, claim.Commit
	l.committer.mu.Unlock()
	signal(l.changed)
}

func (l *Lane) fail(err error) {
	l.committer.mu.Lock()
	if l.err == nil {
		l.err = err
	}
	l.committer.mu.Unlock()
	signal(l.changed)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
