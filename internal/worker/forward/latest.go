package forward

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
)

// This file makes sure that, when output.subject is a KV bucket, each key ends up with its latest row.
//
// Shards commit independently, and one may be down for a day, so rows for one key of the bucket reach the
// output stream in any order. Waiting for the slowest shard would hold up all rows. Instead each value in the
// bucket has a label with its row's time, and the forwarder skips a row that is earlier than the value which
// its key already has.

// dropOutdated removes from messages each row whose key in the target bucket already has a later row, or will
// get one from an earlier message of this batch. The removed rows count as sent.
func (a *attempt) dropOutdated(ctx context.Context, messages []*outgoing) ([]*outgoing, error) {
	if a.Template.Bucket() == "" || a.forwardsView() { // each of a view's keys has a key of the bucket to itself
		return messages, nil
	}
	doubtful := slices.DeleteFunc(slices.Clone(messages), func(o *outgoing) bool { return o.isNewerThan(a.latest.of(o.msg.Subject)) })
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
		a.latest.raise(subject, o.Time())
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

// latestTimes spares most rows a request to the bucket. For each subject it knows a time that the
// bucket's value is no later than. Subjects share a fixed number of slots, so it takes about 20 MB
// at most.
type latestTimes struct {
	floor int64 // for what earlier attempts have sent
	seed  maphash.Seed
	slots map[uint32]int64
}

func newLatestTimes(floor int64) latestTimes {
	return latestTimes{floor, maphash.MakeSeed(), map[uint32]int64{}}
}

func (t latestTimes) slot(subject string) uint32 {
	const slots = 1 << 19
	return uint32(maphash.String(t.seed, subject) % slots)
}

func (t latestTimes) of(subject string) int64 { return max(t.floor, t.slots[t.slot(subject)]) }

func (t latestTimes) raise(subject string, to int64) {
	slot := t.slot(subject)
	t.slots[slot] = max(t.slots[slot], to)
}
