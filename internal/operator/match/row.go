package match

import (
	"math"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// This file reads the values of a Row outcome: as JSON for the output, and for expressions and lookups.

func (o *outcome) AppendRow(dst []byte, limit int) ([]byte, bool) {
	if o.Abridged && o.abridgedBy.surelyExceeds(o, limit) {
		return dst, false
	}
	start := len(dst)
	stop := start + min(limit, math.MaxInt-start)
	columns := o.reader.Columns()
	for i := range columns {
		if c := &columns[i]; c.Flat {
			dst = o.reader.AppendFlat(dst, i, rowValues{o})
		} else {
			dst = o.appendColumn(append(dst, c.Prefix...), c.Picks, stop)
		}
		if len(dst) >= stop {
			if o.Abridged {
				o.abridgedBy.noteOversize(o, limit)
			}
			return dst[:start], false
		}
	}
	if len(dst) == start {
		return append(dst, "{}"...), true
	}
	dst[start] = '{' // in place of the first field's comma
	return append(dst, '}'), true
}

// appendColumn appends the first of the picks that has a value, or null. An array may be cut
// short once dst has reached the length stop.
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
		case o.isTable(p.Source):
			dst, found = o.tables.OfInput(p.Source).AppendFound(dst, p)
		case o.collected.Has(p.Source):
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
// has the field. For any other column it is empty.
func (o *outcome) plainValue(p *record.Pick) []byte {
	switch m := o.Members; {
	case !p.InBody():
	case o.isTable(p.Source):
		if found := o.tables.OfInput(p.Source).Found(); len(found) > 0 {
			return found.Selected(p.Span)
		}
	case p.Source < len(m) && m[p.Source].Source == p.Source && (p.Source == anchor || o.collected|o.picked == 0):
		return o.store.Selected(refOf(m[p.Source]), p)
	}
	return nil
}

// appendArray appends a field of each record of a collected source, and reports whether any of them had the field.
func (o *outcome) appendArray(dst []byte, p *record.Pick, stop int) (_ []byte, found bool) {
	dst = append(dst, '[')
	start := len(dst)
	o.eachFrom(p.Source, func(r records.Ref) bool {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		var has bool
		if dst, has = o.appendValue(dst, p, r); !has {
			dst = append(dst, "null"...)
		}
		found = found || has
		return len(dst) < stop || !found
	})
	return append(dst, ']'), found
}

// from returns the members that come from one source.
func (o *outcome) from(source int) []operator.Member {
	if m := o.Members; source < len(m) && m[source].Source == source && o.collected|o.picked == 0 {
		return m[source : source+1]
	}
	bySource := func(m operator.Member, source int) int { return m.Source - source }
	first, _ := slices.BinarySearchFunc(o.Members, source, bySource)
	end, _ := slices.BinarySearchFunc(o.Members, source+1, bySource)
	if end-first > 1 && o.picked.Has(source) {
		return o.Members[first+o.pickAmong(o.Members[first:end]):][:1]
	}
	return o.Members[first:end]
}

// pickAmong returns the place of the winner among one source's members, which are in order of time. A row has
// several if it was collected before the source had pick, and has waited for a table or been retried since.
func (o *outcome) pickAmong(members []operator.Member) (winner int) {
	switch o.join.Sources[members[0].Source].Pick {
	case spec.PickFirst:
		return 0
	case spec.PickLast:
		return len(members) - 1
	}
	target := o.timeOf(o.Members[anchor])
	for i, m := range members {
		// A later record wins if it has the same time, or if the target is past the middle of the two.
		if best, t := o.timeOf(members[winner]), o.timeOf(m); t == best || t-target < target-best {
			winner = i
		}
	}
	return winner
}

// timeOf returns a member's own time or, in a join without time, when it was stored.
func (o *outcome) timeOf(m operator.Member) int64 {
	if o.timed {
		return o.store.Contents(refOf(m)).Spans.Time()
	}
	return o.store.Slot(refOf(m)).Stored
}

// eachFrom visits all the row's records from a collected source, listed or not, earliest first.
func (o *outcome) eachFrom(source int, visit func(records.Ref) bool) {
	if o.Abridged {
		o.abridgedBy.eachPartner(refOf(o.Members[anchor]), source, visit)
		return
	}
	for _, m := range o.from(source) {
		if !visit(refOf(m)) {
			return
		}
	}
}

// appendValue appends a record's value for a field, if it has one.
func (o *outcome) appendValue(dst []byte, p *record.Pick, r records.Ref) ([]byte, bool) {
	switch {
	case p.InBody():
		value := o.store.Selected(r, p)
		return append(dst, value...), len(value) > 0
	case p.Whole():
		return append(dst, o.store.Data(r)...), true
	}
	return p.AppendOfMessage(dst, new(o.store.Record(r)))
}

// rowValues is a Row outcome as a [record.Match], which is what expressions and lookups read.
type rowValues struct{ o *outcome }

func (v rowValues) AppendColumn(dst []byte, picks []record.Pick) []byte {
	return v.o.appendColumn(dst, picks, math.MaxInt)
}

func (v rowValues) Collected(source int, visit func(data, computed []byte)) {
	v.o.eachFrom(source, func(r records.Ref) bool {
		held := v.o.store.Contents(r)
		visit(held.Data, held.Computed)
		return true
	})
}

func (v rowValues) Time(input int) (t int64, known bool) {
	o := v.o
	if o.isTable(input) {
		return o.tables.OfInput(input).FoundTime()
	}
	members := o.from(input)
	if len(members) == 0 {
		return 0, false
	}
	t = o.timeOf(members[0])
	return t, o.timed || t != 0
}

func (v rowValues) Uncomputed() (failure error) {
	o := v.o
	if !o.codec.AnyUncomputed() {
		return nil
	}
	sound := func(r records.Ref) bool {
		failure = o.codec.Uncomputed(o.store.Slot(r).Position())
		return failure == nil
	}
	for source := 0; source < len(o.join.Sources) && failure == nil; source++ {
		if o.collected.Has(source) {
			o.eachFrom(source, sound)
		} else if members := o.from(source); len(members) > 0 {
			sound(refOf(members[0]))
		}
	}
	return failure
}
