package commit

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
)

var (
	// ErrFenced ends a lane when the shard's mark is not the one it last wrote.
	ErrFenced = errors.New("the shard's mark is no longer this owner's")
	errClosed = errors.New("the lane is closed")
)

// Part is a shard's outcomes since its previous part, and the mark after them.
type Part struct {
	// Messages may number at most [Committer.MaxPart].
	Messages []*nats.Msg
	Bytes    int
	Mark     *mark.Mark

	lane      *Lane
	submitted time.Time
}

// Lane carries the parts of one owner of one shard. They are stored in order
// until the first failure, and none after it.
type Lane struct {
	committer *Committer
	shard     int
	changed   chan struct{}

	// These belong to Claim, and after that to whoever has made the lane busy.
	last     *mark.Mark // the last mark stored
	previous uint64     // its sequence, or that of a fence with its contents
	torn     mark.Torn  // what is stored beyond it

	// Guarded by the committer's mutex.
	stored uint64 // the Commit of last
	ahead  bool   // whether torn counts anything
	busy   bool   // whether a batch has parts of it
	err    error
}

// Claim fences a shard's earlier owners by storing first, which must have the
// position of the mark at the given sequence, a new Owner, and a Commit of zero. It
// waits for room if it must. Any earlier lane of the shard must be closed.
func (c *Committer) Claim(ctx context.Context, shard int, previous uint64, first *mark.Mark) (*Lane, error) {
	l := &Lane{committer: c, shard: shard, changed: make(chan struct{}, 1), last: first, previous: previous, torn: first.Torn.At(previous)}
	l.settle(ctx, true)
	_, err := l.Progress()
	return l, cmp.Or(err, ctx.Err())
}

// Submit queues a part. It never waits: the caller limits what it has queued.
func (l *Lane) Submit(part Part) {
	part.lane, part.submitted = l, time.Now()
	l.committer.mu.Lock()
	l.committer.queue = append(l.committer.queue, part)
	l.committer.mu.Unlock()
	l.committer.pacer.gather(part)
	signal(l.committer.wake)
}

// Hurry says that the owner is waiting for its parts, so that they wait for no others.
func (l *Lane) Hurry() { l.committer.pacer.urge() }

// Changed receives when Progress has news.
func (l *Lane) Changed() <-chan struct{} { return l.changed }

// Progress returns the Commit of the last mark known to be stored, and the
// error that ended the lane, if one has.
func (l *Lane) Progress() (stored uint64, err error) {
	l.committer.mu.Lock()
	defer l.committer.mu.Unlock()
	return l.stored, l.err
}

// Ahead reports whether rows or dead letters are stored that no stored part has come
// to yet. They are left out when they come, so until then the settings must not change.
func (l *Lane) Ahead() bool {
	l.committer.mu.Lock()
	defer l.committer.mu.Unlock()
	return l.ahead
}

// Close gives up the parts that are not stored. One in flight may still be.
func (l *Lane) Close() { l.fail(errClosed) }

func (l *Lane) advance(claim *mark.Mark, seq uint64) {
	l.last, l.previous, l.torn = claim, seq, claim.Torn.At(seq)
	l.publish()
}

// publish tells the owner what is stored.
func (l *Lane) publish() {
	l.committer.mu.Lock()
	l.stored, l.ahead = l.last.Commit, l.torn.Count() > 0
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

// signal reports whether the channel had room.
func signal(c chan<- struct{}) bool {
	select {
	case c <- struct{}{}:
		return true
	default:
		return false
	}
}
