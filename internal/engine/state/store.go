package state

import (
	"encoding/binary"
	"iter"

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
	blob     extent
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

// contents is the variable-size part of a record.
type contents struct {
	key, subject, header, data []byte
	// spans say where the selected fields are: see [record.Reader.AppendSpans].
	spans []byte
}

func (c *contents) cost() int64 {
	return int64(len(c.key) + len(c.header) + len(c.data) + recordOverhead)
}

const pageSize = 512

// store holds records in order of arrival.
type store struct {
	pages          []*[pageSize]slot
	issued, vacant ref
	oldest, newest ref
	arena          arena
	count          int
	cost           int64
	scratch        []byte
}

func (s *store) slot(r ref) *slot { return &s.pages[r/pageSize][r%pageSize] }

// add stores a record as the newest. It may move the contents of the others.
func (s *store) add(rec slot, c *contents) ref {
	if s.arena.sparse() {
		for r := range s.all() {
			s.slot(r).blob = s.arena.move(s.slot(r).blob)
		}
	}
	s.scratch = appendSized(appendSized(s.scratch[:0], c.spans), c.key)
	s.scratch = appendSized(appendSized(s.scratch, c.subject), c.header)
	rec.blob, rec.older = s.arena.put(s.scratch, c.data), s.newest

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
	s.arena.free(rec.blob)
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

func (s *store) key(r ref) []byte {
	_, rest := cutSized(s.arena.bytes(s.slot(r).blob))
	key, _ := cutSized(rest)
	return key
}

func (s *store) contents(r ref) (c contents) {
	c.spans, c.data = cutSized(s.arena.bytes(s.slot(r).blob))
	c.key, c.data = cutSized(c.data)
	c.subject, c.data = cutSized(c.data)
	c.header, c.data = cutSized(c.data)
	return c
}

// selected returns the value of a record's nth selected field; empty if it has none.
func (s *store) selected(r ref, n int) []byte {
	blob := s.arena.bytes(s.slot(r).blob)
	_, i := uvarintAt(blob, 0)
	var back, length int
	for range n + 1 {
		back, i = uvarintAt(blob, i)
		length, i = uvarintAt(blob, i)
	}
	return blob[len(blob)-back:][:length]
}

func appendSized(dst, part []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(part))), part...)
}

func cutSized(b []byte) (part, rest []byte) {
	size, i := uvarintAt(b, 0)
	return b[i : i+size], b[i+size:]
}

// uvarintAt is binary.Uvarint for the store's own bytes, small enough to inline.
func uvarintAt(b []byte, i int) (n, next int) {
	for shift := 0; ; shift += 7 {
		n |= int(b[i]&0x7f) << (shift & 63)
		if i++; b[i-1] < 0x80 {
			return n, i
		}
	}
}
