// Package cold is how an operator keeps more state than fits in memory.
//
// An operator's state has a hot part, in its own structures, and a cold part, in a [Store]. Each
// piece of state is in exactly one of the two. The operator reads cold state in place, and moves it
// back to the hot part before changing it. Which part holds something must decide nothing.
//
// This package has only the boundary. Package spill implements it with files.
package cold

import "iter"

// Store is the cold part of one operator. A snapshot stores it beside the operator's own
// snapshot, which has only the hot part.
type Store interface {
	// Space returns the space with a name, which is empty at first. Names are part of the stored format.
	Space(name string) Space
	// Fit has the hot part spill if it uses more memory than it may. An operator calls Fit after each
	// event, and after each step of an event that can make the hot part grow without limit. Fit is cheap.
	Fit(hot Hot)
	// FitPart is Fit for a step after which only one part of the hot state can spill. The part must be a pointer.
	FitPart(part Hot)
	// Err returns the first failure to read or write. From then on reads may find nothing, so the
	// operator's outcomes are void, and the operator must only come to an end.
	Err() error
	// Fail sets Err, for an entry that makes no sense.
	Fail(err error)
}

// Hot is state in memory that can move to a [Store].
type Hot interface {
	// HotSize is about how many bytes of memory the state takes. It must be cheap.
	HotSize() int64
	// Spill adds the state to its spaces, and gives up the memory that it took.
	Spill()
}

// Space is a set of entries, each with a Key and Sub of its own. No entry is ever changed:
// it is removed, and added again later.
//
// An entry that a Space returns is valid until the next call of a method of that Space, or of [Store.Fit].
type Space interface {
	// Len is the number of entries.
	Len() int
	// Add copies an entry in. No entry with its Key and Sub may be there already.
	// Each run of calls to one space's Add makes a file, so call it only while spilling, space by space.
	Add(e Entry)
	// Remove takes out an entry that this Space has returned. The entry stays valid.
	Remove(e Entry)
	// Clear removes every entry.
	Clear()
	// Detach moves every entry to a new space without a name, which the caller must clear when it
	// has read it. That is how to rewrite a space.
	Detach() Space

	// Get returns the entry with a Key and no Sub. Asking for a key that is not there seldom reads a file.
	Get(key []byte) (Entry, bool)
	// Seek returns a key's entry with the least Sub that is not below from. To go on from an entry,
	// ask for its Sub with a zero byte added.
	Seek(key, from []byte) (Entry, bool)
	// FirstDue returns the least Due of any entry, or nil. It is cheap.
	FirstDue() []byte
	// First returns the entry with the least Due. Of entries with equal Due, it may return any.
	First() (Entry, bool)
	// All yields every entry, in no useful order. The loop may call any method but Add, Clear and Detach,
	// and may add to other spaces.
	All() iter.Seq[Entry]
}

// Entry is a piece of cold state.
type Entry struct {
	// Key finds the entry. Sub tells apart, and orders, the entries that have one Key.
	Key, Sub []byte
	// Due places the entry among those that time brings up: see [AppendTime]. It is empty for
	// an entry that only its Key finds.
	Due   []byte
	Value []byte
	// Place is for [Space.Remove].
	Place Place
}

// Place is where a [Space] keeps an entry.
type Place struct{ File, Number uint32 }

// SpillLargest spills those parts that take much of the memory of all the parts. So a small
// table stays in memory beside many waiting records.
func SpillLargest(parts ...Hot) {
	var total int64
	for _, p := range parts {
		total += p.HotSize()
	}
	for _, p := range parts {
		if size := p.HotSize(); size > 0 && size >= total/int64(2*len(parts)) {
			p.Spill()
		}
	}
}
