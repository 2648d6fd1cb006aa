package match

import (
	"iter"

	"github.com/jetjoin/jetjoin/internal/operator/arena"
	"github.com/jetjoin/jetjoin/internal/record"
)

// recordOverhead is what a record counts against max_waiting besides its key,
// headers and body: about what its slot, its timer and its index entry take.
// It decides which records overflow, so changing it changes what a replay decides.
const recordOverhead = 128

// ref identifies a record in a store. It is an index and not a pointer, so the
// garbage collector has nothing to follow.
type ref uint32

const none ref = 0

// slot is the fixed-size part of a record.
type slot struct {
	seq      uint64
	time     int64 // match: one files every member under its group's start
	stored   int64
	deadline int64 // never until the record is set to wait
	blob     arena.Extent
	index    uint32
	hash     uint32 // of the key
	twin     uint32 // tells apart the waiting keys that have one hash
	cost     uint32

	older, newer ref // in order of arrival; newer also chains vacant slots
	left, right  ref // in the tree of its key and source

	attempts uint16 // timeouts that it has been naked for
	source   uint8
	flags    flags
}

func (s *slot) position() record.Position { return record.Position{Seq: s.seq, Index: s.index} }

type flags uint8

// The flags are stored in snapshots. The first rules set only the first two.
const (
	joined   flags = 1 << iota // it is in a row
	stranded                   // it matched an anchor that lacked another source
	late                       // it arrived behind the clock, or its group did
	overdue                    // and its wait was over by then
	onHold                     // its deadline is in the log's time, and not the clock's
	refed                      // it was a dead letter, and has been fed again
)

const pageSize = 512

// store holds records in order of arrival.
type store struct {
	pages          []*[pageSize]slot
	issued, vacant ref
	oldest, newest ref
	arena          arena.Arena
	count          int
	cost           int64
	scratch        []byte
	origins        origins

	// guest is a record that has no blob yet, or none. lodge gives it one.
	guest    ref
	guestKey []byte
	lodge    func()
}

func (s *store) slot(r ref) *slot { return &s.pages[r/pageSize][r%pageSize] }

// add stores a record as the newest. It may move the contents of the others.
func (s *store) add(rec slot, c *contents) ref {
	r, own := s.enrol(cost(c.key, c.header, c.computed, c.data))
	rec.cost, rec.older, rec.deadline = own.cost, own.older, never
	*own = rec
	s.fill(own, c)
	s.origins.set(r, c.origin)
	return r
}

// enrol gives a slot to a record that is to be the newest. It may move the contents of the others.
func (s *store) enrol(cost uint32) (ref, *slot) {
	if s.arena.Sparse() {
		s.compact()
	}
	r := s.vacantSlot()
	rec := s.slot(r)
	*rec = slot{}
	rec.deadline, rec.cost, rec.older = never, cost, s.newest
	if s.newest == none {
		s.oldest = r
	} else {
		s.slot(s.newest).newer = r
	}
	s.newest = r
	s.count++
	s.cost += int64(cost)
	return r, rec
}

// fill gives a slot its contents, and moves no others.
func (s *store) fill(rec *slot, c *contents) {
	s.scratch = c.appendHead(s.scratch[:0])
	rec.blob = s.arena.Put(s.scratch, c.data)
}

func (s *store) compact() {
	for r := range s.all() {
		if rec := s.slot(r); s.arena.Stranded(rec.blob) {
			rec.blob = s.arena.Move(rec.blob)
		}
	}
}

func (s *store) vacantSlot() ref {
	if r := s.vacant; r != none {
		s.vacant = s.slot(r).newer
		return r
	}
	if s.issued++; int(s.issued/pageSize) == len(s.pages) {
		s.pages = append(s.pages, new([pageSize]slot))
	}
	return s.issued
}

func (s *store) remove(r ref) {
	rec := s.slot(r)
	s.count--
	if s.cost -= int64(rec.cost); r == s.guest {
		s.guest = none
	} else {
		s.arena.Free(rec.blob)
	}
	if rec.older == none {
		s.oldest = rec.newer
	} else {
		s.slot(rec.older).newer = rec.newer
	}
	if rec.newer == none {
		s.newest = rec.older
	} else {
		s.slot(rec.newer).older = rec.older
	}
	rec.deadline, rec.newer, s.vacant = never, s.vacant, r
}

// all yields the records from oldest to newest.
func (s *store) all() iter.Seq[ref] {
	return func(yield func(ref) bool) {
		for r := s.oldest; r != none; r = s.slot(r).newer {
			if !yield(r) {
				return
			}
		}
	}
}

func (s *store) blob(r ref) blob {
	if r == s.guest {
		s.lodge()
	}
	return s.arena.Bytes(s.slot(r).blob)
}

func (s *store) key(r ref) []byte {
	if r == s.guest {
		return s.guestKey
	}
	return blob(s.arena.Bytes(s.slot(r).blob)).key()
}

func (s *store) contents(r ref) contents {
	held := s.blob(r).contents()
	held.origin = s.origins.of(r)
	return held
}
