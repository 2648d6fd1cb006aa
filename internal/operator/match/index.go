package match

import (
	"bytes"
	"hash/maphash"
)

// seed places keys in an index, whose order decides nothing.
var seed = maphash.MakeSeed()

func hashOf(key []byte) uint32 { return uint32(maphash.Bytes(seed, key)) }

// index finds the tree of each key and source. It is a hash table with linear
// probing, hashed by key alone, so one probe passes all the sources of a key.
// A Go map would need a copy of each key for the garbage collector to scan.
type index struct {
	store   *store
	entries []indexEntry // a power of two of them, at most three quarters used
	used    int
}

type indexEntry struct {
	hash uint32
	root ref
}

// group is the root of each source's tree for one key. With match: one, a tree
// has one record.
type group []ref

func (x *index) mask() uint32 { return uint32(len(x.entries) - 1) }

// meet is find for a record that is new to the index, and must come before anything else
// is asked about it. Only here are keys compared: from then on, its hash and its twin
// say which key it has.
func (x *index) meet(r ref, g group) group {
	rec, known := x.store.slot(r), false
	clear(g)
	for i := rec.hash & x.mask(); x.entries[i].root != none; i = (i + 1) & x.mask() {
		e := x.entries[i]
		if e.hash != rec.hash {
			continue
		}
		switch other := x.store.slot(e.root); {
		case known && other.twin != rec.twin:
		case known || bytes.Equal(x.store.key(e.root), x.store.key(r)):
			g[other.source], rec.twin, known = e.root, other.twin, true
		default:
			rec.twin = max(rec.twin, other.twin+1)
		}
	}
	return g
}

// find fills g with the trees of r's key.
func (x *index) find(r ref, g group) group {
	rec := x.store.slot(r)
	clear(g)
	for i := rec.hash & x.mask(); x.entries[i].root != none; i = (i + 1) & x.mask() {
		if e := x.entries[i]; e.hash == rec.hash {
			if other := x.store.slot(e.root); other.twin == rec.twin {
				g[other.source] = e.root
			}
		}
	}
	return g
}

// locate returns the entry for r's key and source, or the free one it would get.
func (x *index) locate(rec *slot) uint32 {
	for i := rec.hash & x.mask(); ; i = (i + 1) & x.mask() {
		if e := x.entries[i]; e.root == none {
			return i
		} else if e.hash == rec.hash {
			if other := x.store.slot(e.root); other.source == rec.source && other.twin == rec.twin {
				return i
			}
		}
	}
}

func (x *index) add(r ref) {
	if x.used >= len(x.entries)/4*3 {
		x.grow()
	}
	rec := x.store.slot(r)
	e := &x.entries[x.locate(rec)]
	if e.root == none {
		x.used++
	}
	*e = indexEntry{rec.hash, x.store.insert(e.root, r)}
}

func (x *index) remove(r ref) {
	gap := x.locate(x.store.slot(r))
	if x.entries[gap].root = x.store.unlink(x.entries[gap].root, r); x.entries[gap].root != none {
		return
	}
	x.used--
	// Pull back each later entry whose probe would now stop short at the gap.
	mask := x.mask()
	for i := (gap + 1) & mask; x.entries[i].root != none; i = (i + 1) & mask {
		if (i-x.entries[i].hash)&mask >= (i-gap)&mask {
			x.entries[gap], x.entries[i], gap = x.entries[i], indexEntry{}, i
		}
	}
}

func (x *index) grow() {
	old := x.entries
	x.entries = make([]indexEntry, max(64, 2*len(old)))
	for _, e := range old {
		if e.root == none {
			continue
		}
		i := e.hash & x.mask()
		for x.entries[i].root != none {
			i = (i + 1) & x.mask()
		}
		x.entries[i] = e
	}
}
