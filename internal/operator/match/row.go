package match

import (
	"math"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// AppendRow appends a Row outcome's JSON object to dst. If that would add more
// than limit bytes, it gives up early and returns dst as it was, and false.
func (o *outcome) AppendRow(dst []byte, limit int) ([]byte, bool) {
	if o.Abridged && o.surelyExceeds(limit) {
		return dst, false
	}
	start := len(dst)
	stop := start + min(limit, math.MaxInt-start)
	columns := o.core.reader.Columns()
	for i := range columns {
		dst = o.appendColumn(append(dst, columns[i].Prefix...), columns[i].Picks, stop)
		if len(dst) >= stop {
			if o.Abridged {
				o.weigh(limit)
			}
			return dst[:start], false
		}
	}
	return append(dst, '}'), true
}

func (o *outcome) appendColumn(dst []byte, picks []record.Pick, stop int) []byte {
	if value := o.plainValue(&picks[0]); len(value) > 0 {
		return append(dst, value...)
	}
	start := len(dst)
	for i := range picks {
		p, found := &picks[i], false
		switch members := o.from(p.Source); {
		case p.OfRow():
			dst, found = append(dst, p.Found()...), p.Found() != nil
		case p.Source >= len(o.core.join.Sources):
			dst, found = o.core.appendEntryValue(dst, p)
		case o.core.join.Match == spec.MatchCollect && p.Source != anchor:
			dst, found = o.appendArray(dst, p, stop)
			found = found || len(picks) == 1
		case len(members) > 0:
			dst, found = o.appendValue(dst, p, refOf(members[0]))
		}
		if found {
			return dst
		}
		dst = dst[:start]
	}
	return append(dst, "null"...)
}

// plainValue is a short cut for the usual column: a field in the body of one record that
// has it. For any other it is empty.
func (o *outcome) plainValue(p *record.Pick) []byte {
	switch c, m := o.core, o.Members; {
	case !p.InBody():
	case p.Source >= len(c.join.Sources):
		if found := &c.tableAt(p.Source).found; !found.Removal() {
			return blob(found.Value).selected(p.Span)
		}
	case p.Source < len(m) && m[p.Source].Source == p.Source && (p.Source == anchor || c.join.Match != spec.MatchCollect):
		return c.selected(o.store, refOf(m[p.Source]), p)
	}
	return nil
}

// appendArray reports whether any of the members had the field.
func (o *outcome) appendArray(dst []byte, p *record.Pick, stop int) (_ []byte, found bool) {
	dst = append(dst, '[')
	start := len(dst)
	add := func(r ref) bool {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		var has bool
		if dst, has = o.appendValue(dst, p, r); !has {
			dst = append(dst, "null"...)
		}
		found = found || has
		return len(dst) < stop || !found
	}
	o.collected(p.Source, add)
	return append(dst, ']'), found
}

// from returns the members that come from one source.
func (o *outcome) from(source int) []operator.Member {
	if m := o.Members; source < len(m) && m[source].Source == source && o.core.join.Match != spec.MatchCollect {
		return m[source : source+1]
	}
	bySource := func(m operator.Member, source int) int { return m.Source - source }
	first, _ := slices.BinarySearchFunc(o.Members, source, bySource)
	end, _ := slices.BinarySearchFunc(o.Members, source+1, bySource)
	return o.Members[first:end]
}

// appendValue appends a member's value for a field, if it has one.
func (o *outcome) appendValue(dst []byte, p *record.Pick, r ref) ([]byte, bool) {
	switch {
	case p.InBody():
		value := o.core.selected(o.store, r, p)
		return append(dst, value...), len(value) > 0
	case p.Whole() && r == o.store.guest:
		return append(dst, o.core.reader.Last().Data...), true
	case p.Whole():
		return o.store.blob(r).appendValue(dst, p)
	}
	return appendMetadata(dst, p, new(o.core.record(o.store, r)))
}

// appendValue is for a field in the body, or the whole record.
func (b blob) appendValue(dst []byte, p *record.Pick) ([]byte, bool) {
	if p.Whole() {
		return append(dst, b.contents().data...), true
	}
	value := b.selected(p.Span)
	return append(dst, value...), len(value) > 0
}

func appendMetadata(dst []byte, p *record.Pick, rec *record.Record) ([]byte, bool) {
	text, found := p.Metadata(rec)
	if found {
		dst = jsonscan.AppendString(dst, string(text))
	}
	return dst, found
}
