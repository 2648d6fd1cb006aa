package forward

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
)

// This is how a bucket ends with each key's last row.
//
// Shards commit as they please, and one may be down for a day, so rows for one key of the
// bucket reach the output stream in any order. Waiting for the slowest shard would hold up
// all rows. Instead each value in the bucket has a label with its row's time, and a row that
// is earlier than its key's value is passed over.

// siftOutdated settles the rows that a bucket has a later row for, or is about to get one.
func (a *attempt) siftOutdated(ctx context.Context, parcels []*parcel) ([]*parcel, error) {
	if a.Template.Bucket() == "" {
		return parcels, nil
	}
	doubtful := slices.DeleteFunc(slices.Clone(parcels), func(p *parcel) bool { return p.Time() > a.latest.of(p.msg.Subject) })
	held, err := a.held(ctx, a.streams[0].Stream, doubtful)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(parcels, func(p *parcel) bool {
		subject := p.msg.Subject
		if value, has := held[subject]; has && !p.Replaces(&value.Label, value.sharesKey(p)) {
			a.ledger.sent(p)
			return true
		}
		held[subject] = heldRow{p.Label, p.msg.Header.Get(keyHeader)}
		a.latest.raise(subject, p.Time())
		a.ledger.Latest = max(a.ledger.Latest, p.Time())
		return false
	}), nil
}

// heldRow is the last row of a subject.
type heldRow struct {
	forwarding.Label
	key string
}

func (h heldRow) sharesKey(p *parcel) bool {
	return h.key != "" && h.key == p.msg.Header.Get(keyHeader)
}

// held asks a stream for its last row on each of the parcels' subjects.
func (a *attempt) held(ctx context.Context, stream string, parcels []*parcel) (map[string]heldRow, error) {
	rows := map[string]heldRow{}
	if len(parcels) == 0 {
		return rows, nil
	}
	subjects := make([]string, len(parcels))
	for i, p := range parcels {
		subjects[i] = p.msg.Subject
	}
	slices.Sort(subjects)
	messages, err := a.Target.Last(ctx, stream, slices.Compact(subjects))
	if err != nil {
		return nil, err
	}
	for subject, e := range messages {
		if label, ours := a.labelOf(e); ours {
			rows[subject] = heldRow{label, nats.Header(e.Header).Get(keyHeader)}
		}
	}
	return rows, nil
}

// latestTimes spares most rows a question to the bucket. For each subject it has a time that
// the value there is not later than. Subjects share its slots, so it takes at most about 20 MB.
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
