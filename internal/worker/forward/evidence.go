package forward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/store"
)

// skew is by how much the clocks of the output stream's and the target's servers may differ.
const skew = time.Minute

// sourceHeader marks what a stream has copied from another, which a join of the same name
// may have sent elsewhere.
const sourceHeader = "Nats-Stream-Source"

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
	covers := func(found forwarding.ID) bool { return found.Covers(p.id) }
	return p.id.Seq <= v.last && (covers(v.settled) || slices.ContainsFunc(lanesOf(p.msg.Subject, p.msg.Header), func(l lane) bool {
		return slices.ContainsFunc(v.newer.lanes[l], covers) || slices.ContainsFunc(v.older.lanes[l], covers)
	}))
}

// gather looks for unsettled rows wherever they may have gone: under an earlier
// output.subject too. It leaves the ledger's targets such that the next look finds the same.
func (a *attempt) gather(ctx context.Context) error {
	streams, err := a.Target.Streams(ctx)
	if err != nil {
		return targetError{err}
	}
	l := a.ledger
	for _, stream := range streams {
		a.ends = append(a.ends, stream.Target)
		if !slices.ContainsFunc(l.Targets, func(t forwarding.Target) bool { return t.Stream == stream.Stream && t.Filter == stream.Filter }) {
			l.Targets = append(l.Targets, forwarding.Target{Stream: stream.Stream, Filter: stream.Filter})
		}
	}
	oldest, err := a.Outbox.NextRow(ctx, l.Next)
	if errors.Is(err, store.ErrNotFound) {
		l.Blocked = ""
		return nil
	} else if err != nil {
		return err
	}
	end, err := a.Outbox.End(ctx)
	if err != nil {
		return err
	}
	for _, target := range l.Targets {
		var found evidence
		for e, err := range a.Target.Stored(ctx, target, oldest.Stamp.Add(-skew)) {
			if err != nil {
				return targetError{fmt.Errorf("looking for rows that were sent before: %w", err)}
			}
			header := nats.Header(e.Header)
			id, ours := forwarding.ParseID(a.Spec.Name, header.Get(nats.MsgIdHdr))
			if ours && header.Get(sourceHeader) == "" && id.Seq <= end && !l.isSettled(id.Place) {
				found.add(id, lanesOf(e.Subject, e.Header))
			}
		}
		a.evidence = append(a.evidence, found)
	}
	return nil
}

// release moves the ledger's targets to the streams' ends, once nothing before those is
// needed as evidence. No row may be in doubt.
func (a *attempt) release() {
	if !slices.ContainsFunc(a.evidence, func(v evidence) bool { return v.last >= a.ledger.Next }) {
		a.evidence, a.ledger.Targets = nil, slices.Clone(a.ends)
	}
}
