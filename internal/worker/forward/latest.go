package forward

import (
	"context"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/semaphore"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
)

// This file makes sure that, when output.subject is a KV bucket, each key ends up with its latest row.
//
// Shards commit independently, and one may be down for a day, so rows for one key of the bucket reach the
// output stream in any order. Waiting for the slowest shard would hold up all rows. Instead each value in the
// bucket has a label with its row's time, and the forwarder skips a row that is earlier than the value which
// its key already has. No other lane may write between that look and the write, so one worker has all the lanes, and they take turns.

// KeepsLatest reports whether rows of different shards may go to one key of a bucket. That is not so in a view, each of whose
// keys has a key of the bucket to itself.
func (c *Config) KeepsLatest() bool { return c.Template.Bucket() != "" && !c.forwardsView() }

// dropOutdated removes from messages each row whose key in the target bucket already has a later row, or will
// get one from an earlier message of this batch. The removed rows count as sent.
func (a *attempt) dropOutdated(ctx context.Context, messages []*outgoing) ([]*outgoing, error) {
	doubtful := slices.DeleteFunc(slices.Clone(messages), func(o *outgoing) bool { return o.isNewerThan(a.Latest.of(o.msg.Subject)) })
	held, err := a.held(ctx, a.streams[0].Stream, doubtful)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(messages, func(o *outgoing) bool {
		subject := o.msg.Subject
		if value, has := held[subject]; has && !o.revises(value.Time()) && !o.Replaces(&value.Label, value.sharesKey(o)) {
			a.progress.sent(o)
			return true
		}
		held[subject] = heldRow{o.Label, o.msg.Header.Get(keyHeader)}
		a.Latest.raise(subject, o.Time())
		a.progress.Latest = max(a.progress.Latest, o.Time())
		return false
	}), nil
}

// isNewerThan reports whether a row surely replaces any row of the given time or before.
func (o *outgoing) isNewerThan(t int64) bool { return o.Time() > t || o.revises(t) }

// revises reports whether o is an update of a window that ends at t. A window's updates come in order.
func (o *outgoing) revises(t int64) bool { return o.revisions != nil && o.Time() == t }

// heldRow is the last row of a subject.
type heldRow struct {
	forwarding.Label
	key string
}

func (h heldRow) sharesKey(o *outgoing) bool {
	return h.key != "" && h.key == o.msg.Header.Get(keyHeader)
}

// held asks a stream for its last row on each of the messages' subjects.
func (a *attempt) held(ctx context.Context, stream string, messages []*outgoing) (map[string]heldRow, error) {
	rows := map[string]heldRow{}
	if len(messages) == 0 {
		return rows, nil
	}
	subjects := make([]string, len(messages))
	for i, o := range messages {
		subjects[i] = o.msg.Subject
	}
	slices.Sort(subjects)
	last, err := a.Target.Last(ctx, stream, slices.Compact(subjects))
	if err != nil {
		return nil, err
	}
	for subject, e := range last {
		if label, ours := a.labelOf(e); ours {
			rows[subject] = heldRow{label, nats.Header(e.Header).Get(keyHeader)}
		}
	}
	return rows, nil
}

// LatestTimes spares most rows a request to the bucket. For each subject it knows a time that the
// bucket's value is no later than. Subjects share a fixed number of slots, so it takes about 20 MB
// at most.
type LatestTimes struct {
	// turn is held by the lane that is writing to the bucket, and guards slots.
	turn  *semaphore.Weighted
	seed  maphash.Seed
	slots map[uint32]int64
	// floor is for what earlier attempts have sent, and highest for all rows.
	floor, highest atomic.Int64
}

// NewLatestTimes returns the times of a bucket that has been sent nothing.
func NewLatestTimes() *LatestTimes {
	return &LatestTimes{turn: semaphore.NewWeighted(1), seed: maphash.MakeSeed(), slots: map[uint32]int64{}}
}

func (t *LatestTimes) slot(subject string) uint32 {
	const slots = 1 << 19
	return uint32(maphash.String(t.seed, subject) % slots)
}

func (t *LatestTimes) of(subject string) int64 { return max(t.floor.Load(), t.slots[t.slot(subject)]) }

func (t *LatestTimes) raise(subject string, to int64) {
	slot := t.slot(subject)
	t.slots[slot] = max(t.slots[slot], to)
	raise(&t.highest, to)
}

func (t *LatestTimes) raiseFloor(to int64) {
	raise(&t.floor, to)
	raise(&t.highest, to)
}

func raise(value *atomic.Int64, to int64) {
	for was := value.Load(); was < to && !value.CompareAndSwap(was, to); {
		was = value.Load()
	}
}
