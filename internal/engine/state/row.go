package state

import (
	"encoding/binary"
	"math"
	"slices"
)

// AppendRow appends a Row outcome's JSON object to dst. If that would add more
// than limit bytes, it gives up early and returns dst as it was, and false.
func (o *Outcome) AppendRow(dst []byte, limit int) ([]byte, bool) {
	start := len(dst)
	stop := start + min(limit, math.MaxInt-start)
	columns := o.core.reader.columns
	for i := range columns {
		dst = o.appendColumn(append(dst, columns[i].prefix...), columns[i].picks, stop)
		if len(dst) >= stop {
			return dst[:start], false
		}
	}
	return append(dst, '}'), true
}

func (o *Outcome) appendColumn(dst []byte, picks []pick, stop int) []byte {
	start := len(dst)
	for i := range picks {
		p, found := &picks[i], false
		switch members := o.from(p.source); {
		case o.core.spec.Match == MatchCollect && p.source != anchor:
			dst, found = o.appendArray(dst, p, members, stop)
			found = found || len(picks) == 1
		case len(members) > 0:
			dst, found = o.core.appendValue(dst, p, members[0].ref)
		}
		if found {
			return dst
		}
		dst = dst[:start]
	}
	return append(dst, "null"...)
}

// appendArray reports whether any of the members had the field.
func (o *Outcome) appendArray(dst []byte, p *pick, members []Member, stop int) (_ []byte, found bool) {
	dst = append(dst, '[')
	for i := 0; i < len(members) && (len(dst) < stop || !found); i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		var has bool
		if dst, has = o.core.appendValue(dst, p, members[i].ref); !has {
			dst = append(dst, "null"...)
		}
		found = found || has
	}
	return append(dst, ']'), found
}

// from returns the members that come from one source.
func (o *Outcome) from(source int) []Member {
	if m := o.Members; source < len(m) && m[source].Source == source && o.core.spec.Match != MatchCollect {
		return m[source : source+1]
	}
	bySource := func(m Member, source int) int { return m.Source - source }
	first, _ := slices.BinarySearchFunc(o.Members, source, bySource)
	end, _ := slices.BinarySearchFunc(o.Members, source+1, bySource)
	return o.Members[first:end]
}

// appendValue appends a record's value for a field, if it has one.
func (c *Core) appendValue(dst []byte, p *pick, r ref) ([]byte, bool) {
	switch p.origin {
	case wholeRecord:
		return append(dst, c.store.contents(r).data...), true
	case fromBody:
		value := c.store.selected(r, p.span)
		return append(dst, value...), len(value) > 0
	default:
		text, found := appendMetadata(nil, &p.field, new(c.record(r)))
		if found {
			dst = appendString(dst, string(text))
		}
		return dst, found
	}
}

// appendSpans notes where the selected fields are in the record just scanned,
// so that making a row needs no second scan.
func (p *sourcePlan) appendSpans(dst, data []byte) []byte {
	for i := range p.selected {
		back, value := 0, p.selected[i].found()
		if value != nil {
			back = len(data) - (cap(data) - cap(value)) // value is a slice of data
		}
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(back)), uint64(len(value)))
	}
	return dst
}
