// Package records holds the records of an operator.
//
// A [Store] has records in order of arrival. [Waiting] adds what a record needs to wait for
// partners: an index by key, source and time, and a timer for its deadline. Operators know
// a record only by its [Ref], and reach its bytes only through the Store. A waiting record that has
// spilled to the cold part has no Ref until it falls due, or until [Waiting.Load] asks for it.
package records

import (
	"github.com/jetjoin/jetjoin/internal/operator/arena"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/record"
)

const pageSize = 512

// Store holds records in order of arrival. The bytes that it returns are valid until a record is added.
type Store struct {
	pages          []*[pageSize]Slot
	issued, vacant Ref
	oldest, newest Ref
	arena          arena.Arena
	count          int
	cost           int64
	origins        origins
	borrowed       borrowedRecord
	codec          *Codec
	scratch        []byte
}

// NewStore returns an empty store.
func NewStore(codec *Codec) *Store { return &Store{codec: codec} }

// Len is the number of records.
func (s *Store) Len() int { return s.count }

// Cost is what the records count against max_waiting.
func (s *Store) Cost() int64 { return s.cost }

// Oldest returns the record that was added first, or None.
func (s *Store) Oldest() Ref { return s.oldest }

// Slot returns the fixed-size part of a record, which never moves.
func (s *Store) Slot(r Ref) *Slot { return &s.pages[r/pageSize][r%pageSize] }

// Add stores a record as the newest. Of the slot it takes the exported fields but Deadline.
func (s *Store) Add(rec Slot, c *Contents) Ref {
	r, own := s.appendSlot(s.codec.cost(c.Key, c.Header, c.Computed, c.Data))
	rec.cost, rec.older, rec.Deadline = own.cost, own.older, clock.Never
	*own = rec
	s.fill(own, c)
	s.origins.set(r, c.Origin)
	return r
}

// AddScanned is Add for the record whose data the reader has just scanned. It finds the record's fields.
func (s *Store) AddScanned(rec Slot, c *Contents) Ref {
	s.codec.AddFields(int(rec.Source), c)
	s.codec.noteUncomputed(rec.Position())
	rec.hash = HashOf(c.Key)
	return s.Add(rec, c)
}

// AddAgain stores a record that a snapshot or another store had. It scans the record anew,
// because the join's settings may now select and compute other fields.
func (s *Store) AddAgain(was *Slot, held Contents) (_ Ref, err error) {
	rec := &s.codec.rescanned
	*rec = s.codec.Record(int(was.Source), held)
	rec.Stored = clock.Time(was.Stored)
	if held.Data, err = s.codec.reader.Scan(int(was.Source), rec); err != nil {
		return None, err
	}
	return s.AddScanned(Slot{
		Seq: was.Seq, Index: was.Index, Source: was.Source, Time: was.Time, Stored: was.Stored,
		Attempts: was.Attempts, Flags: was.Flags,
	}, &held), nil
}

// appendSlot gives a slot to a record that is to be the newest. It may move the contents of the others.
func (s *Store) appendSlot(cost uint32) (Ref, *Slot) {
	if s.arena.Sparse() {
		s.compact()
	}
	r := s.vacantSlot()
	rec := s.Slot(r)
	*rec = Slot{}
	rec.Deadline, rec.cost, rec.older = clock.Never, cost, s.newest
	if s.newest == None {
		s.oldest = r
	} else {
		s.Slot(s.newest).newer = r
	}
	s.newest = r
	s.count++
	s.cost += int64(cost)
	return r, rec
}

// fill gives a slot its contents, and moves no other contents.
func (s *Store) fill(rec *Slot, c *Contents) {
	s.scratch = c.appendHead(s.scratch[:0])
	rec.blob = s.arena.Put(s.scratch, c.Data)
}

func (s *Store) compact() {
	for r := range s.All {
		if rec := s.Slot(r); r != s.borrowed.ref && s.arena.Stranded(rec.blob) {
			rec.blob = s.arena.Move(rec.blob)
		}
	}
}

func (s *Store) vacantSlot() Ref {
	if r := s.vacant; r != None {
		s.vacant = s.Slot(r).newer
		return r
	}
	if s.issued++; int(s.issued/pageSize) == len(s.pages) {
		s.pages = append(s.pages, new([pageSize]Slot))
	}
	return s.issued
}

// Remove takes a record out of the store. A record that may be waiting needs [Waiting.Release] instead.
func (s *Store) Remove(r Ref) {
	rec := s.Slot(r)
	s.count--
	if s.cost -= int64(rec.cost); r == s.borrowed.ref {
		s.borrowed.ref = None
	} else {
		s.arena.Free(rec.blob)
	}
	if rec.older == None {
		s.oldest = rec.newer
	} else {
		s.Slot(rec.older).newer = rec.newer
	}
	if rec.newer == None {
		s.newest = rec.older
	} else {
		s.Slot(rec.newer).older = rec.older
	}
	rec.Deadline, rec.newer, s.vacant = clock.Never, s.vacant, r
}

// All yields the records from oldest to newest.
func (s *Store) All(yield func(Ref) bool) {
	for r := s.oldest; r != None; r = s.Slot(r).newer {
		if !yield(r) {
			return
		}
	}
}

// Key returns a record's key as one text.
func (s *Store) Key(r Ref) []byte {
	if r == s.borrowed.ref {
		return s.borrowed.key
	}
	return Blob(s.arena.Bytes(s.Slot(r).blob)).key()
}

// Selected returns the value of a field in a record's body. It is empty if the record has none.
func (s *Store) Selected(r Ref, p *record.Pick) []byte {
	if r == s.borrowed.ref {
		return p.Found()
	}
	return Blob(s.arena.Bytes(s.Slot(r).blob)).Selected(p.Span)
}

// Data returns a record's body.
func (s *Store) Data(r Ref) []byte {
	if r == s.borrowed.ref {
		return s.codec.reader.Last().Data
	}
	return Blob(s.arena.Bytes(s.Slot(r).blob)).Contents().Data
}

// Contents returns the variable-size part of a record.
func (s *Store) Contents(r Ref) Contents {
	if r == s.borrowed.ref {
		s.copyIn()
	}
	held := Blob(s.arena.Bytes(s.Slot(r).blob)).Contents()
	held.Origin = s.Origin(r)
	return held
}

// Record returns a record as it was added.
func (s *Store) Record(r Ref) record.Record {
	slot := s.Slot(r)
	rec := s.codec.Record(int(slot.Source), s.Contents(r))
	rec.Position, rec.Stored = slot.Position(), clock.Time(slot.Stored)
	return rec
}

// Origin returns a record's origin, which is zero if it has none.
func (s *Store) Origin(r Ref) record.Origin {
	if int(r) >= len(s.origins) {
		return record.Origin{}
	}
	return s.origins[r]
}

// origins has the origins of a store's records, by Ref. It stays nil while no record has one.
type origins []record.Origin

func (all *origins) set(r Ref, origin record.Origin) {
	if lacking := int(r) + 1 - len(*all); lacking > 0 {
		if !origin.Known() {
			return
		}
		*all = append(*all, make(origins, lacking)...)
	}
	(*all)[r] = origin
}
