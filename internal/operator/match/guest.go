package match

import "github.com/jetjoin/jetjoin/internal/record"

// A record that completes its row as it arrives never has to be kept. So the store takes
// each new one as its guest: that has a slot, but its contents stay with the caller and
// the reader until it has to wait, or more is asked of it than its key and its fields.
// The reader must read nothing else meanwhile.

// admit makes a guest of the record that the reader has just read. It must be released
// or set to wait before the next.
func (c *Join) admit(rec *record.Record, found *record.Reading, t int64, f flags) ref {
	c.computed = c.reader.AppendComputed(c.computed[:0], found.Source)
	r, s := c.store.enrol(cost(found.RawKey, rec.Header, c.computed, found.Data))
	s.seq, s.index, s.source, s.flags = rec.Seq, rec.Index, uint8(found.Source), f
	s.time, s.stored, s.hash = t, unixNano(rec.Stored), hashOf(found.RawKey)
	c.store.origins.set(r, rec.Origin)
	c.store.guest, c.store.guestKey, c.guest = r, found.RawKey, rec
	return r
}

// lodge copies the guest's contents into the store.
func (c *Join) lodge() {
	found, r := c.reader.Last(), c.store.guest
	c.spans = c.reader.AppendSpans(c.spans[:0], found.Source, c.computed, found.Data)
	var held contents
	held.key, held.subject, held.header = found.RawKey, c.ownSubject(c.guest, found.Source), c.guest.Header
	held.spans, held.computed, held.data = c.spans, c.computed, found.Data
	c.store.guest = none
	c.store.fill(c.store.slot(r), &held)
}

// selected returns the value of a stored record's field in the body; empty if it has none.
func (c *Join) selected(in *store, r ref, p *record.Pick) []byte {
	if r == in.guest {
		return p.Found()
	}
	return blob(in.arena.Bytes(in.slot(r).blob)).selected(p.Span)
}
