package records

import (
	"bytes"
	"hash/crc32"
	"hash/maphash"
)

// seed places keys in an index, whose order decides nothing.
var seed = maphash.MakeSeed()

// HashOf is the hash by which an [Index] places a key. It differs from one process to the next.
func HashOf(key []byte) uint32 { return uint32(maphash.Bytes(seed, key)) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is a hash that is the same in every process, unlike [HashOf].
func Checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// Index finds the tree of each key and source. It is a hash table with linear
// probing, hashed by key alone, so one probe passes all the sources of a key.
// A Go map would need a copy of each key for the garbage collector to scan.
type Index struct {
	store   *Store
	entries []indexEntry // a power of two of them, at most three quarters used
	used    int
}

type indexEntry struct {
	hash uint32
	root Ref
}

func newIndex(s *Store) Index {
	x := Index{store: s}
	x.grow()
	return x
}

func (x *Index) mask() uint32 { return uint32(len(x.entries) - 1) }

// Identify is Find for a record that is new to the index, and must come before anything else
// is asked about that record. Only here are keys compared byte by byte: from then on, the
// record's hash and variant say which key it has.
func (x *Index) Identify(r Ref, g Group) Group {
	rec, known := x.store.Slot(r), false
	clear(g)
	for i := rec.hash & x.mask(); x.entries[i].root != None; i = (i + 1) & x.mask() {
		e := x.entries[i]
		if e.hash != rec.hash {
			continue
		}
		switch other := x.store.Slot(e.root); {
		case known && other.variant != rec.variant:
		case known || bytes.Equal(x.store.Key(e.root), x.store.Key(r)):
			g[other.Source], rec.variant, known = e.root, other.variant, true
		default:
			rec.variant = max(rec.variant, other.variant+1)
		}
	}
	return g
}

// Find fills g with the trees of r's key.
func (x *Index) Find(r Ref, g Group) Group {
	rec := x.store.Slot(r)
	clear(g)
	for i := rec.hash & x.mask(); x.entries[i].root != None; i = (i + 1) & x.mask() {
		if e := x.entries[i]; e.hash == rec.hash {
			if other := x.store.Slot(e.root); other.variant == rec.variant {
				g[other.Source] = e.root
			}
		}
	}
	return g
}

// ofKey fills an empty g with the trees of a key.
func (x *Index) ofKey(key []byte, g Group) Group {
	hash := HashOf(key)
	for i := hash & x.mask(); x.entries[i].root != None; i = (i + 1) & x.mask() {
		if e := x.entries[i]; e.hash == hash && bytes.Equal(x.store.Key(e.root), key) {
			g[x.store.Slot(e.root).Source] = e.root
		}
	}
	return g
}

// locate returns the entry for r's key and source, or else the free entry that they would get.
func (x *Index) locate(rec *Slot) uint32 {
	for i := rec.hash & x.mask(); ; i = (i + 1) & x.mask() {
		if e := x.entries[i]; e.root == None {
			return i
		} else if e.hash == rec.hash {
			if other := x.store.Slot(e.root); other.Source == rec.Source && other.variant == rec.variant {
				return i
			}
		}
	}
}

func (x *Index) add(r Ref) {
	if x.used >= len(x.entries)/4*3 {
		x.grow()
	}
	rec := x.store.Slot(r)
	e := &x.entries[x.locate(rec)]
	if e.root == None {
		x.used++
	}
	*e = indexEntry{rec.hash, x.store.insert(e.root, r)}
}

func (x *Index) remove(r Ref) {
	gap := x.locate(x.store.Slot(r))
	if x.entries[gap].root = x.store.unlink(x.entries[gap].root, r); x.entries[gap].root != None {
		return
	}
	x.used--
	// Pull back each later entry whose probe would now stop short at the gap.
	mask := x.mask()
	for i := (gap + 1) & mask; x.entries[i].root != None; i = (i + 1) & mask {
		if (i-x.entries[i].hash)&mask >= (i-gap)&mask {
			x.entries[gap], x.entries[i], gap = x.entries[i], indexEntry{}, i
		}
	}
}

func (x *Index) grow() {
	old := x.entries
	x.entries = make([]indexEntry, max(64, 2*len(old)))
	for _, e := range old {
		if e.root == None {
			continue
		}
		i := e.hash & x.mask()
		for x.entries[i].root != None {
			i = (i + 1) & x.mask()
		}
		x.entries[i] = e
	}
}
