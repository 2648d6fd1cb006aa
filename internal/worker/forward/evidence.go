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

// generation is several times the most messages in a batch, which may end with a pack
// of 10,000 that go one by one.
const generation = 50_000

// evidence is the rows that were found in one stream of the target although the progress has them as
// unsettled. Each such row proves that the earlier rows of its orderings were sent too, even if a
// bucket has since replaced them.
type evidence struct {
	older, newer findings
	// settled covers all that has been dropped from older. A row is sent only when all
	// before its batch are settled, so that many later ones prove it of every ordering.
	settled forwarding.ID
	// last is the highest sequence among them, or zero if there are none.
	last uint64
}

type findings struct {
	// orderings have one id each, unless the servers' time has stepped back.
	orderings map[ordering][]forwarding.ID
	count     int
	highest   forwarding.ID
}

func (v *evidence) add(id forwarding.ID, orderings []ordering) {
	if v.newer.count == generation {
		v.settled, v.older, v.newer = v.older.highest, v.newer, findings{}
	}
	if v.newer.count++; v.newer.orderings == nil {
		v.newer.orderings = map[ordering][]forwarding.ID{}
	}
	for _, in := range orderings {
		v.newer.orderings[in] = append(slices.DeleteFunc(v.newer.orderings[in], id.Covers), id)
	}
	if id.Covers(v.newer.highest) {
		v.newer.highest = id
	}
	v.last = max(v.last, id.Seq)
}

// proves reports whether a message has been sent.
func (v *evidence) proves(o *outgoing) bool {
	covers := func(found forwarding.ID) bool { return found.Covers(o.ID) }
	return o.Seq <= v.last && (covers(v.settled) || slices.ContainsFunc(orderingsOf(o.msg.Subject, o.msg.Header), func(in ordering) bool {
		return slices.ContainsFunc(v.newer.orderings[in], covers) || slices.ContainsFunc(v.older.orderings[in], covers)
	}))
}

// gather looks in the target for the rows that were sent after the progress was last committed, also
// under an earlier output.subject. It leaves the progress such that another look would find the same
// rows.
func (a *attempt) gather(ctx context.Context) error {
	p := a.progress
	since := time.Unix(0, p.Began)
	if p.Stamp.After(since) {
		since = p.Stamp
	}
	switch oldest, err := a.Outbox.NextRow(ctx, p.Next); {
	case errors.Is(err, natsx.ErrNotFound):
		p.Blocked = ""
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
	for _, target := range p.Targets {
		var found evidence
		for e, err := range a.Target.Stored(ctx, target, since) {
			if err != nil {
				return targetError{fmt.Errorf("looking for rows that were sent before: %w", err)}
			}
			label, ours := a.labelOf(e)
			if ours && label.Seq <= end && !p.isSettled(label.Place) {
				found.add(label.ID, orderingsOf(e.Subject, e.Header))
			}
			if ours && label.Began == p.Began {
				p.Latest = max(p.Latest, label.Time())
				if label.Number > newest[label.Shard].Number {
					newest[label.Shard] = label
				}
			}
		}
		a.evidence = append(a.evidence, found)
	}
	return a.noticeRestore(ctx, newest, since)
}

// release moves the places from which the next forwarder searches the target to the ends of the
// streams, once no earlier message is needed as evidence. Call it only while no row is on its way.
func (a *attempt) release() {
	if !slices.ContainsFunc(a.evidence, func(v evidence) bool { return v.last >= a.progress.Next }) {
		a.evidence, a.progress.Targets = nil, nil
		for _, stream := range a.streams {
			a.progress.Targets = append(a.progress.Targets, stream.Target)
		}
	}
}
