package match

import (
	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
)

// overflow decides about records that max_waiting has no room for, and about their partners. A partner
// becomes an overflow letter too, so that it gives no false timeout and no row that lacks the record. It does
// so as early as possible, which leaves its room to records that can still be in a row.
type overflow struct {
	*settings
	waiting *records.Waiting
	fates   *fates
}

const partnerOverflowed = "a partner of the record had overflowed max_waiting"

// refuse makes dead letters of a new record that has begun to wait, and of the records that depend on it.
func (v *overflow) refuse(r records.Ref, m matcher) {
	dependents := m.dependents(r)
	v.note(r)
	v.fates.deadLetter(r, record.Overflow, 0, "the shard's waiting records had reached max_waiting of "+humanize.Bytes(uint64(v.join.MaxWaiting)))
	for _, dependent := range dependents {
		v.note(dependent)
		v.fates.deadLetter(dependent, record.Overflow, 0, partnerOverflowed)
	}
}

// note remembers a record that is about to leave for lack of room.
func (v *overflow) note(r records.Ref) {
	if !v.byV2() {
		v.waiting.Overflowed.Add(v.waiting.Store.Key(r), v.waiting.Slot(r))
	}
}

// admit reports whether a new record is to be matched. If the record has a partner that overflowed and
// no partner that waits, admit makes a dead letter of it instead. again says that the record is being retried.
func (v *overflow) admit(r records.Ref, again bool, m matcher) bool {
	w, rec := v.waiting, v.waiting.Slot(r)
	if again {
		w.Overflowed.NoteReturn(w.Store.Key(r), int(rec.Source), rec.Time)
		w.Followed.NoteReturn(w.Store.Key(r), int(rec.Source), rec.Time)
		return true
	}
	for source := range v.join.Sources {
		span, direct := m.partnerTimes(rec, source)
		if direct && source != int(rec.Source) && w.Overflowed.Has(w.Store.Key(r), source, span) && m.alone(r) {
			v.follow(r, records.Only(source))
			return false
		}
	}
	return true
}

// mayLackPartner reports whether r may have had a partner from a doubted source, which overflowed or followed.
func (v *overflow) mayLackPartner(r records.Ref, doubted records.SourceSet, m partnerRule) bool {
	w := v.waiting
	for source := range v.join.Sources {
		if !doubted.Has(source) {
			continue
		}
		span, _ := m.partnerTimes(w.Slot(r), source)
		for _, gone := range [...]records.Remembered{w.Overflowed, w.Followed} {
			if gone.Forgotten().Overlaps(span) || gone.Has(w.Store.Key(r), source, span) {
				return true
			}
		}
	}
	return false
}

// follow makes a dead letter of a record whose partner has overflowed. Such a record turns no new record away,
// or one overflow would go on for ever on a busy key.
func (v *overflow) follow(r records.Ref, missing records.SourceSet) {
	v.waiting.Followed.Add(v.waiting.Store.Key(r), v.waiting.Slot(r))
	v.fates.deadLetter(r, record.Overflow, missing, partnerOverflowed)
}
