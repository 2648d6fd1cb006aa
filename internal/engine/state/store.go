package state

import (
	"iter"

	"github.com/jetjoin/jetjoin/internal/engine/arena"
	"github.com/jetjoin/jetjoin/internal/engine/record"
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
}

func (s *store) slot(r ref) *slot { return &s.pages[r/pageSize][r%pageSize] }

// add stores a record as the newest. It may move the contents of the others.
func (s *store) add(rec slot, c *contents) ref {
	if s.arena.Sparse() {
		for r := range s.all() {
			s.slot(r).blob = s.arena.Move(s.slot(r).blob)
		}
	}
	s.scratch = c.appendHead(s.scratch[:0])
	rec.blob, rec.older = s.arena.Put(s.scratch, c.data), s.newest

	r := s.vacantSlot()
	*s.slot(r) = rec
	if s.newest == none {
		s.oldest = r
	} else {
		s.slot(s.newest).newer = r
	}
	s.newest = r
	s.count++
	s.cost += c.cost()
	return r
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
	rec, c := s.slot(r), s.contents(r)
	s.count--
	s.cost -= c.cost()
	s.arena.Free(rec.blob)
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
	*rec, s.vacant = slot{deadline: never, newer: s.vacant}, r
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

func (s *store) blob(r ref) blob { return s.arena.Bytes(s.slot(r).blob) }

func (s *store) key(r ref) []byte { return s.blob(r).key() }

func (s *store) contents(r ref) contents { return s.blob(r).contents() }
