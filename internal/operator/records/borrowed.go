package records

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/record"
)

// borrowedRecord is a record that has a slot, but whose contents are still with the caller
// and the reader. A record that completes its row as it arrives thus never has to be copied.
// The contents are copied in once the record has to wait, or once more is asked of it than
// its key, data and fields.
type borrowedRecord struct {
	ref    Ref // None if no record is borrowed
	key    []byte
	record *record.Record
}

// Borrow adds the record that the reader has just read, filed under time t, without copying it.
// The record must be removed or set to wait before the reader reads another.
func (s *Store) Borrow(rec *record.Record, found *record.Reading, t int64, f Flags) Ref {
	c := s.codec
	c.computed = c.reader.AppendComputed(c.computed[:0], found.Source)
	r, slot := s.appendSlot(c.cost(found.RawKey, rec.Header, c.computed, found.Data))
	slot.Seq, slot.Index, slot.Source, slot.Flags = rec.Seq, rec.Index, uint8(found.Source), f
	slot.Time, slot.Stored, slot.hash = t, clock.Nanos(rec.Stored), HashOf(found.RawKey)
	s.origins.set(r, rec.Origin)
	s.borrowed.ref, s.borrowed.key, s.borrowed.record = r, found.RawKey, rec
	return r
}

// copyIn copies the borrowed record's contents into the store.
func (s *Store) copyIn() {
	c, r, rec := s.codec, s.borrowed.ref, s.borrowed.record
	found := c.reader.Last()
	c.spans = c.reader.AppendSpans(c.spans[:0], found.Source, c.computed, found.Data)
	var held Contents // filled in place, since a literal would be built aside and copied
	held.Key, held.Subject, held.Header = found.RawKey, c.unusualSubject(rec, found.Source), rec.Header
	held.Spans, held.Computed, held.Data = c.spans, c.computed, found.Data
	s.borrowed.ref = None
	s.fill(s.Slot(r), &held)
}
