package state

import "bytes"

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

// find fills g with the trees of r's key.
func (x *index) find(r ref, g group) group {
	clear(g)
	hash := x.store.slot(r).hash
	for i := hash & x.mask(); x.entries[i].root != none; i = (i + 1) & x.mask() {
		if e := x.entries[i]; e.hash == hash && x.sameKey(e.root, r) {
			g[x.store.slot(e.root).source] = e.root
		}
	}
	return g
}

func (x *index) sameKey(a, b ref) bool {
	return a == b || bytes.Equal(x.store.key(a), x.store.key(b))
}

// locate returns the entry for r's key and source, or the free one it would get.
func (x *index) locate(r ref) uint32 {
	rec := x.store.slot(r)
	for i := rec.hash & x.mask(); ; i = (i + 1) & x.mask() {
		e := x.entries[i]
		if e.root == none || e.hash == rec.hash && x.store.slot(e.root).source == rec.source && x.sameKey(e.root, r) {
			return i
		}
	}
}

func (x *index) add(r ref) {
	if x.used >= len(x.entries)/4*3 {
		x.grow()
	}
	e := &x.entries[x.locate(r)]
	if e.root == none {
		x.used++
	}
	*e = indexEntry{x.store.slot(r).hash, x.store.insert(e.root, r)}
}

func (x *index) remove(r ref) {
	gap := x.locate(r)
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
