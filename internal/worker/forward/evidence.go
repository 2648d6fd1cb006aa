package forward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// skew is by how much the clocks of the output stream's and the target's servers may differ.
const skew = time.Minute

// generation is several times the most parcels in a batch, which may end with a pack
// of 10,000 that go one by one.
const generation = 50_000

// evidence is the unsettled rows that were found in one stream. Each proves that the
// earlier ones of its lanes were sent too, which a bucket may since have replaced.
type evidence struct {
	older, newer findings
	// settled covers all that has been dropped from older. A row is sent only when all
	// before its batch are settled, so that many later ones prove it of every lane.
	settled forwarding.ID
	// last is the highest sequence among them, or zero if there are none.
	last uint64
}

type findings struct {
	// lanes have one id each, unless the servers' time has stepped back.
	lanes   map[lane][]forwarding.ID
	count   int
	highest forwarding.ID
}

func (v *evidence) add(id forwarding.ID, lanes []lane) {
	if v.newer.count == generation {
		v.settled, v.older, v.newer = v.older.highest, v.newer, findings{}
	}
	if v.newer.count++; v.newer.lanes == nil {
		v.newer.lanes = map[lane][]forwarding.ID{}
	}
	for _, l := range lanes {
		v.newer.lanes[l] = append(slices.DeleteFunc(v.newer.lanes[l], id.Covers), id)
	}
	if id.Covers(v.newer.highest) {
		v.newer.highest = id
	}
	v.last = max(v.last, id.Seq)
}

// proves reports whether a parcel has been sent.
func (v *evidence) proves(p *parcel) bool {
	covers := func(found forwarding.ID) bool { return found.Covers(p.ID) }
	return p.Seq <= v.last && (covers(v.settled) || slices.ContainsFunc(lanesOf(p.msg.Subject, p.msg.Header), func(l lane) bool {
		return slices.ContainsFunc(v.newer.lanes[l], covers) || slices.ContainsFunc(v.older.lanes[l], covers)
	}))
}

// gather looks for what was sent since the progress was committed, wherever it may have gone:
// under an earlier output.subject too. It leaves the ledger such that the next look finds the same.
func (a *attempt) gather(ctx context.Context) error {
	l := a.ledger
	since := time.Unix(0, l.Began)
	if l.Stamp.After(since) {
		since = l.Stamp
	}
	switch oldest, err := a.Outbox.NextRow(ctx, l.Next); {
	case errors.Is(err, natsx.ErrNotFound):
		l.Blocked = ""
	case err != nil:
		return err
	case oldest.Stamp.Before(since):
		since = oldest.Stamp
	}
	since = since.Add(-skew)
	end, err := a.Outbox.End(ctx)
	if err != nil {
		return err
	}
	newest := map[int]forwarding.Label{} // by shard
	for _, target := range l.Targets {
		var found evidence
		for e, err := range a.Target.Stored(ctx, target, since) {
			if err != nil {
				return targetError{fmt.Errorf("looking for rows that were sent before: %w", err)}
			}
			label, ours := a.labelOf(e)
			if ours && label.Seq <= end && !l.isSettled(label.Place) {
				found.add(label.ID, lanesOf(e.Subject, e.Header))
			}
			if ours && label.Began == l.Began {
				l.Latest = max(l.Latest, label.Time())
				if label.Number > newest[label.Shard].Number {
					newest[label.Shard] = label
				}
			}
		}
		a.evidence = append(a.evidence, found)
	}
	return a.noticeRestore(ctx, newest, since)
}

// release moves the ledger's targets to the streams' ends, once nothing before those is
// needed as evidence. No row may be in doubt.
func (a *attempt) release() {
	if !slices.ContainsFunc(a.evidence, func(v evidence) bool { return v.last >= a.ledger.Next }) {
		a.evidence, a.ledger.Targets = nil, nil
		for _, stream := range a.streams {
			a.ledger.Targets = append(a.ledger.Targets, stream.Target)
		}
	}
}
