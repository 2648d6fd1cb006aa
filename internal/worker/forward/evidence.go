package forward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/target"
)

// skew is by how much the clocks of the output stream's and the target's servers may differ.
const skew = time.Minute

// generation is how many found rows go into evidence.newer before it becomes evidence.older. It is several
// times the most messages in a batch, even a batch that ends with a pack of 10,000 rows sent one by one.
const generation = 50_000

// evidence is the rows that were found in one stream of the target although the stored progress does not count
// them as sent. Each such row proves that the earlier rows of its key (more exactly, of each [ordering] that
// it is in) were sent too, even if a bucket has since replaced them.
type evidence struct {
	older, newer findings
	// settled is the highest ID among the findings that were discarded to bound memory. Every row up to it is
	// settled, whatever its key: a row is sent only when all earlier batches are settled, and several batches'
	// worth of later rows have been found.
	settled forwarding.ID
	// last is the highest output stream sequence of any row found, or zero if none was found.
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
			if ours && label.Began == p.Began {
				p.Latest = max(p.Latest, label.Time())
			}
			if !ours || !a.mayBeOfLane(&label) {
				continue
			}
			if label.Seq <= end && !p.isSettled(label.Place) {
				found.add(label.ID, orderingsOf(e.Subject, e.Header))
			}
			if label.Began == p.Began && label.Number > newest[label.Shard].Number {
				newest[label.Shard] = label
			}
		}
		a.evidence = append(a.evidence, found)
	}
	return a.noticeRestore(ctx, newest, since)
}

// mayBeOfLane reports whether a message in the target is of one of the lane's shards, or is from version 2, whose
// one forwarder had all shards.
func (c *Config) mayBeOfLane(label *forwarding.Label) bool {
	return label.Began == 0 || c.Lane.Has(label.Shard)
}

// release discards the evidence once the progress has passed every row in it. It then records the current end
// of each target stream as the place where the next forwarder starts its search. Call it only while no row is
// in flight.
func (a *attempt) release() {
	p := a.progress
	if slices.ContainsFunc(a.evidence, func(v evidence) bool { return v.last >= p.Next }) {
		return
	}
	places := placesOf(a.streams)
	p.changed = p.changed || !slices.EqualFunc(p.Targets, places, func(t, u forwarding.Target) bool { return t.Seq == u.Seq })
	a.evidence, p.Targets, p.Latest = nil, places, max(p.Latest, a.Latest.highest.Load())
}

func placesOf(streams []target.Stream) (places []forwarding.Target) {
	for _, stream := range streams {
		places = append(places, stream.Target)
	}
	return places
}
