package segment

import (
	"bytes"
	"cmp"

	"github.com/bits-and-blooms/bitset"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill/budget"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
)

// Description is what a snapshot stores of a segment besides its file.
type Description struct {
	Entries int   `json:"entries"` // removed ones included
	Bytes   int64 `json:"bytes"`   // of those entries, before compression
	Blocks  int   `json:"blocks"`  // of the filter
	// FirstDue is the first key in section t whose entry has not been removed, if any.
	FirstDue []byte `json:"due,omitempty"`
	// Removed has the numbers of the removed entries. It is nil if there are none.
	Removed *bitset.BitSet `json:"removed,omitempty"`
}

// Segment reads one file. It is not safe for concurrent use. After an error it finds nothing, and Err says why.
type Segment struct {
	Description
	File *disk.File

	live   int
	due    []byte // that of FirstDue
	err    error
	budget *budget.Budget
	pages  [][]byte // of the filter; nil for one that is not in memory
	kept   int64    // bytes in pages

	// These are nil until they are first needed.
	table            *table
	entries, dues    *cursor
	sideTrips        *cursor // for sections f and n
	scratch, landing []byte
}

// Open returns the segment in a file, and reads nothing yet. The segment takes over the caller's hold of the file.
func Open(d Description, file *disk.File, b *budget.Budget) *Segment {
	s := &Segment{Description: d, File: file, live: d.Entries, budget: b, pages: make([][]byte, (d.Blocks+blocksPerPage-1)/blocksPerPage)}
	if d.Removed != nil {
		s.live -= int(d.Removed.Count())
	}
	if d.FirstDue != nil {
		s.due = appendDue(nil, d.FirstDue)
	}
	return s
}

// Close releases the segment's file and memory.
func (s *Segment) Close() {
	if s.table != nil {
		s.entries.close()
		s.dues.close()
		s.sideTrips.close()
		s.table.close()
	}
	s.budget.DropFilter(s.kept)
	s.File.Release()
}

// Describe returns a copy of the Description, which later removals leave alone.
func (s *Segment) Describe() Description {
	d := s.Description
	if d.FirstDue = bytes.Clone(d.FirstDue); d.Removed != nil {
		d.Removed = d.Removed.Clone()
	}
	return d
}

// Len is the number of entries that have not been removed.
func (s *Segment) Len() int { return s.live }

// LiveBytes estimates what those entries have of Bytes.
func (s *Segment) LiveBytes() int64 { return s.Bytes * int64(s.live) / int64(max(s.Entries, 1)) }

// Err returns the first failure to read.
func (s *Segment) Err() error { return s.err }

func (d *Description) isRemoved(number uint32) bool {
	return d.Removed != nil && d.Removed.Test(uint(number))
}

// seek moves one of the segment's cursors, which it opens if need be, and reports whether that went well.
func (s *Segment) seek(c **cursor, target []byte) bool {
	if s.table == nil && s.err == nil {
		s.table, s.err = openTable(s.File)
	}
	if *c == nil && s.err == nil {
		*c, s.err = s.table.newCursor()
	}
	if s.err == nil {
		(*c).seek(target)
		s.err = (*c).err
	}
	return s.err == nil
}

// Warm has the processor fetch the part of the filter that MayHave will read. Warming all segments
// first lets their fetches from main memory overlap.
func (s *Segment) Warm(p *Probe) {
	if block := blockOf(p.hash, s.Blocks); s.pages[block/blocksPerPage] != nil {
		p.warmed += s.pages[block/blocksPerPage][block%blocksPerPage*blockSize]
	}
}

// MayHave asks the filter whether the segment has the probe's key.
func (s *Segment) MayHave(p *Probe) bool {
	if s.live == 0 {
		return false
	}
	block := blockOf(p.hash, s.Blocks)
	page := s.pages[block/blocksPerPage]
	if page == nil {
		if s.scratch = numberedKey(s.scratch[:0], filterSection, uint32(block/blocksPerPage)); !s.seek(&s.sideTrips, s.scratch) {
			return false
		}
		if page = s.sideTrips.value; s.budget.KeepFilter(int64(len(page))) {
			s.pages[block/blocksPerPage], s.kept = bytes.Clone(page), s.kept+int64(len(page))
		}
	}
	return p.pattern.isIn(page[block%blocksPerPage*blockSize:])
}

// Find returns the first entry that a probe asks for, without asking the filter. The entry is valid until the segment's next Find or First.
func (s *Segment) Find(p *Probe) (cold.Entry, bool) {
	if s.live == 0 || !s.seek(&s.entries, p.from) {
		return cold.Entry{}, false
	}
	c := s.entries
	for s.err == nil && bytes.HasPrefix(c.key, p.from[:p.prefix]) {
		number, _ := cutNumber(c.value)
		if !s.isRemoved(number) {
			return decodeEntry(c.key, c.value), true
		}
		if !s.skipRemoved(number) {
			break
		}
	}
	return cold.Entry{}, false
}

// skipRemoved moves on from a removed entry, and jumps if many more follow it. It returns false if only removed ones do.
func (s *Segment) skipRemoved(number uint32) bool {
	next, found := s.Removed.NextClear(uint(number))
	if !found {
		return false
	}
	stride := uint32(next / numberStride)
	if stride <= number/numberStride+1 {
		s.entries.next()
		s.err = s.entries.err
		return true
	}
	s.scratch = numberedKey(s.scratch[:0], numberSection, stride)
	return s.seek(&s.sideTrips, s.scratch) && s.seek(&s.entries, s.sideTrips.value)
}

// Due returns the least Due of the entries, or nil.
func (s *Segment) Due() []byte { return s.due }

// First returns the entry with that Due, which must not be nil. The entry is valid until the segment's next Find or First.
func (s *Segment) First() (e cold.Entry, ok bool) {
	if !s.seek(&s.dues, s.FirstDue) {
		return e, false
	}
	s.landing = append(append(s.landing[:0], s.dues.value...), s.due...) // a copy, since Remove moves on
	key, inline := cutSized(s.landing[:len(s.dues.value)])
	if len(inline) == 0 {
		if !s.seek(&s.entries, key) {
			return e, false
		}
		return decodeEntry(s.entries.key, s.entries.value), true
	}
	e.Key, e.Sub = Key(key).split()
	e.Due, e.Value, e.Place.Number = s.landing[len(s.dues.value):], inline[1:], numberOfDue(s.FirstDue)
	return e, true
}

// Remove takes out the entry with a number, and reports whether that has changed Due.
func (s *Segment) Remove(number uint32) (dueChanged bool) {
	if s.Removed == nil {
		s.Removed = bitset.New(uint(s.Entries))
	}
	if !s.Removed.Test(uint(number)) {
		s.Removed.Set(uint(number))
		s.live--
	}
	if s.FirstDue == nil || numberOfDue(s.FirstDue) != number {
		return false
	}
	if s.live > 0 && s.seek(&s.dues, s.FirstDue) {
		c := s.dues
		for c.key != nil && s.isRemoved(numberOfDue(c.key)) {
			c.next()
		}
		if s.err = c.err; c.key != nil {
			s.FirstDue, s.due = append(s.FirstDue[:0], c.key...), appendDue(s.due[:0], c.key)
			return true
		}
	}
	s.FirstDue, s.due = nil, nil
	return true
}

// All yields the entries that have not been removed by the time that it comes to them.
func (s *Segment) All(yield func(cold.Entry) bool) {
	var c *cursor
	defer func() { c.close() }()
	if s.live == 0 || !s.seek(&c, []byte{entrySection}) {
		return
	}
	for ; c.isIn(entrySection); c.next() {
		if e := decodeEntry(c.key, c.value); !s.isRemoved(e.Place.Number) && !yield(e) {
			return
		}
	}
	s.err = cmp.Or(s.err, c.err)
}
