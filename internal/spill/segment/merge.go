package segment

import (
	"bytes"
	"container/heap"
	"context"
	"math"
)

// Merge copies the entries of several segments into one. Its Run may go on beside the segments' other methods.
type Merge struct {
	inputs []*input
	live   int
	merged *Segment
}

// input is a segment as it was when the merge began.
type input struct {
	Description
	segment *Segment
	// renumbered has each entry's number in the merged segment, or notCopied.
	renumbered []uint32
	cursor     *cursor
	key        []byte // the cursor's, as the merged segment is to have it
}

const notCopied = math.MaxUint32

// NewMerge prepares a merge. The segments must stay open until Run has returned.
func NewMerge(segments []*Segment) *Merge {
	m := new(Merge)
	for _, s := range segments {
		m.inputs, m.live = append(m.inputs, &input{Description: s.Describe(), segment: s}), m.live+s.Len()
	}
	return m
}

// Run writes the merged segment. If it succeeds, the caller must call Result.
func (m *Merge) Run(ctx context.Context, place Place) error {
	for _, in := range m.inputs {
		t, err := openTable(in.segment.File)
		if err != nil {
			return err
		}
		defer t.close()
		if in.cursor, err = t.newCursor(); err != nil {
			return err
		}
		defer in.cursor.close()
	}
	w, err := newWriter(place, m.live)
	if err != nil {
		return err
	}
	err = m.copySection(ctx, w, entrySection, (*input).atLiveEntry, func(in *input) {
		_, body := cutNumber(in.cursor.value)
		in.renumbered = append(in.renumbered, w.addEntry(in.key, body))
	})
	if w.endEntries(); err == nil {
		err = m.copySection(ctx, w, dueSection, (*input).atLiveDue, func(in *input) { w.addDue(in.key, in.cursor.value) })
	}
	m.merged, err = w.finish(place, err)
	return err
}

// copySection calls write for the inputs' live items of a section, in order. atLive moves an input on to such an item.
func (m *Merge) copySection(ctx context.Context, w *writer, section byte, atLive func(*input) bool, write func(*input)) error {
	var active inputHeap
	for _, in := range m.inputs {
		if in.cursor.seek([]byte{section}); atLive(in) {
			active = append(active, in)
		}
	}
	heap.Init(&active)
	for n := 0; len(active) > 0 && w.err == nil; n++ {
		if n%1024 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		in := active[0]
		write(in)
		if in.cursor.next(); atLive(in) {
			heap.Fix(&active, 0)
		} else {
			heap.Pop(&active)
		}
	}
	for _, in := range m.inputs {
		if in.cursor.err != nil {
			return in.cursor.err
		}
	}
	return nil
}

func (in *input) atLiveEntry() bool {
	for c := in.cursor; c.isIn(entrySection); c.next() {
		if !in.isRemoved(uint32(len(in.renumbered))) {
			in.key = append(in.key[:0], c.key...)
			return true
		}
		in.renumbered = append(in.renumbered, notCopied)
	}
	return false
}

func (in *input) atLiveDue() bool {
	for c := in.cursor; c.isIn(dueSection); c.next() {
		if number := in.renumbered[numberOfDue(c.key)]; number != notCopied {
			in.key = be.AppendUint32(append(in.key[:0], c.key[:len(c.key)-numberSize]...), number)
			return true
		}
	}
	return false
}

// Result returns the merged segment, less the entries that were removed from the inputs while the merge ran.
func (m *Merge) Result() *Segment {
	for _, in := range m.inputs {
		if in.segment.Removed == nil {
			continue
		}
		for was := range in.segment.Removed.EachSet() {
			if number := in.renumbered[was]; number != notCopied {
				m.merged.Remove(number)
			}
		}
	}
	return m.merged
}

// inputHeap has the input with the least key first.
type inputHeap []*input

func (h inputHeap) Len() int           { return len(h) }
func (h inputHeap) Less(i, j int) bool { return bytes.Compare(h[i].key, h[j].key) < 0 }
func (h inputHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *inputHeap) Push(in any)       { *h = append(*h, in.(*input)) }

func (h *inputHeap) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
