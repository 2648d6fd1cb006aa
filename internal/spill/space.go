package spill

import (
	"bytes"
	"iter"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/spill/segment"
)

// space implements [cold.Space]. An entry's Place.File is its file's index, so files are only ever
// appended, except by tidy and Clear.
type space struct {
	store *Store
	files []*file
	count int
	first *file // with the least due; nil if no entry has a due
	// reading counts the loops over All, during which tidy leaves the files alone.
	reading int
	merge   *merge
	probe   segment.Probe
	// candidates are the indexes of the files whose filters let the key asked pass. asked is empty once the files change.
	candidates []int
	asked      []byte
}

// file is a segment, and where it is stored.
type file struct {
	*segment.Segment
	// name is that of the file's copy in the object store. It is empty until a snapshot has stored one.
	name string
	// merged says that a merge wrote it, and not a spill.
	merged bool
}

func (sp *space) insert(f *file) {
	sp.files, sp.count, sp.asked = append(sp.files, f), sp.count+f.Len(), nil
	sp.findFirst()
}

func (sp *space) findFirst() {
	sp.first = nil
	for _, f := range sp.files {
		if due := f.Due(); due != nil && (sp.first == nil || bytes.Compare(due, sp.first.Due()) < 0) {
			sp.first = f
		}
	}
}

// readable writes the entries that are still in the batch, and reports whether the store is sound.
func (sp *space) readable() bool {
	if sp.store.batchFor == sp {
		sp.store.flush()
	}
	return sp.store.err == nil
}

func (sp *space) check(f *file) {
	if err := f.Err(); err != nil {
		sp.store.Fail(err)
	}
}

func (sp *space) Len() int {
	if sp.store.batchFor == sp {
		return sp.count + sp.store.batch.Len()
	}
	return sp.count
}

func (sp *space) Add(e cold.Entry) { sp.store.add(sp, &e) }

func (sp *space) Remove(e cold.Entry) {
	f := sp.files[e.Place.File]
	before := f.Len()
	if f.Remove(e.Place.Number) && f == sp.first {
		sp.findFirst()
	}
	sp.count -= before - f.Len()
	sp.check(f)
}

func (sp *space) Clear() {
	if sp.store.batchFor == sp {
		sp.store.batchFor, sp.store.batch = nil, segment.Batch{}
	}
	sp.abandonMerge()
	for _, f := range sp.files {
		f.Close()
	}
	sp.files, sp.count, sp.first = nil, 0, nil
}

func (sp *space) Detach() cold.Space {
	sp.readable()
	sp.abandonMerge()
	s, moved := sp.store, &space{store: sp.store, files: sp.files, count: sp.count, first: sp.first}
	sp.files, sp.count, sp.first = nil, 0, nil
	s.detached = append(slices.DeleteFunc(s.detached, func(old *space) bool { return old.files == nil }), moved)
	return moved
}

// ask sets the probe, and returns the indexes of the files that may have its key.
func (sp *space) ask(key, from []byte) []int {
	if sp.probe.Reset(key, from); len(key) > 0 && bytes.Equal(key, sp.asked) {
		return sp.candidates
	}
	for _, f := range sp.files {
		f.Warm(&sp.probe)
	}
	sp.asked, sp.candidates = append(sp.asked[:0], key...), sp.candidates[:0]
	for i, f := range sp.files {
		if f.MayHave(&sp.probe) {
			sp.candidates = append(sp.candidates, i)
		}
		sp.check(f)
	}
	return sp.candidates
}

func (sp *space) Get(key []byte) (cold.Entry, bool) {
	if !sp.readable() || sp.count == 0 {
		return cold.Entry{}, false
	}
	for _, i := range slices.Backward(sp.ask(key, nil)) {
		f := sp.files[i]
		if e, found := f.Find(&sp.probe); found && len(e.Sub) == 0 {
			e.Place.File = uint32(i)
			return e, true
		}
		sp.check(f)
	}
	return cold.Entry{}, false
}

func (sp *space) Seek(key, from []byte) (least cold.Entry, found bool) {
	if !sp.readable() || sp.count == 0 {
		return least, false
	}
	for _, i := range sp.ask(key, from) {
		f := sp.files[i]
		if e, has := f.Find(&sp.probe); has && (!found || bytes.Compare(e.Sub, least.Sub) < 0) {
			least, found = e, true
			least.Place.File = uint32(i)
		}
		sp.check(f)
	}
	return least, found
}

func (sp *space) FirstDue() []byte {
	if !sp.readable() || sp.first == nil {
		return nil
	}
	return sp.first.Due()
}

func (sp *space) First() (cold.Entry, bool) {
	if sp.FirstDue() == nil {
		return cold.Entry{}, false
	}
	e, found := sp.first.First()
	e.Place.File = uint32(slices.Index(sp.files, sp.first))
	sp.check(sp.first)
	return e, found
}

func (sp *space) All() iter.Seq[cold.Entry] {
	return func(yield func(cold.Entry) bool) {
		sp.readable()
		sp.reading++
		defer func() { sp.reading-- }()
		for i, f := range sp.files {
			for e := range f.All {
				if e.Place.File = uint32(i); sp.store.err != nil || !yield(e) {
					return
				}
			}
			sp.check(f)
		}
	}
}
