package forward

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
)

// This file keeps [forwarding.Progress.Ahead]. The rows of a pack that are settled one by one are merged into
// runs of lines, so that the list stays short.

// after returns the index of the first entry of Ahead that is after a place.
func (p *progress) after(place forwarding.Place) int {
	at, found := slices.BinarySearchFunc(p.Ahead, place, func(s forwarding.Settled, p forwarding.Place) int { return s.Compare(p) })
	if found {
		at++
	}
	return at
}

// endOf returns the place after a run of lines.
func endOf(run forwarding.Settled) forwarding.Place {
	return forwarding.Place{Seq: run.Seq, Line: run.Line + int(run.Rows)}
}

func (p *progress) isSettled(place forwarding.Place) bool {
	at := p.after(place)
	if at == 0 || p.Ahead[at-1].Seq != place.Seq {
		return place.Seq < p.Next
	}
	before := p.Ahead[at-1]
	return before.Line == 0 || place.Line < endOf(before).Line
}

func (p *progress) settle(o *outgoing) {
	at := p.after(o.Place)
	if o.Line > 1 && at > 0 && p.Ahead[at-1].Line > 0 && endOf(p.Ahead[at-1]) == o.Place {
		at--
		p.Ahead[at].Rows++
	} else {
		p.Ahead = slices.Insert(p.Ahead, at, forwarding.Settled{Place: o.Place, Shard: o.Shard, Rows: o.rows})
	}
	if o.Line > 0 && at+1 < len(p.Ahead) && endOf(p.Ahead[at]) == p.Ahead[at+1].Place {
		p.Ahead[at].Rows += p.Ahead[at+1].Rows
		p.Ahead = slices.Delete(p.Ahead, at+1, at+2)
	}
	p.changed = true
}
