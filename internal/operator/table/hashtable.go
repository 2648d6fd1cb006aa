package table

import (
	"bytes"
	"hash/maphash"

	"github.com/jetjoin/jetjoin/internal/operator/arena"
)

// placeCost is about what an entry takes in a hashTable's places.
const placeCost = 32

// hashTable has one entry a key in memory. It uses linear probing, over an
// arena. A Go map would take twice the memory, and give the garbage collector all of it to scan.
type hashTable struct {
	places []place // a power of two of them, at most three quarters used
	arena  arena.Arena
	seed   maphash.Seed
	count  int
	bytes  int64  // about what the entries take
	head   []byte // scratch
}

type place struct {
	hash  uint32
	entry arena.Extent
}

func (p *place) vacant() bool { return p.entry == arena.Extent{} }

func newHashTable() hashTable {
	return hashTable{places: make([]place, 64), seed: maphash.MakeSeed()}
}

func (h *hashTable) mask() uint32 { return uint32(len(h.places) - 1) }

// locate returns the place of a key, or the vacant one that it would get.
func (h *hashTable) locate(key []byte) (i, hash uint32) {
	hash = uint32(maphash.Bytes(h.seed, key))
	for i = hash & h.mask(); !h.places[i].vacant(); i = (i + 1) & h.mask() {
		if h.places[i].hash == hash {
			if own, _ := packed(h.arena.Bytes(h.places[i].entry)).sized(); bytes.Equal(own, key) {
				break
			}
		}
	}
	return i, hash
}

func (h *hashTable) get(key []byte) packed {
	i, _ := h.locate(key)
	if h.places[i].vacant() {
		return nil
	}
	return h.arena.Bytes(h.places[i].entry)
}

// put replaces a key's entry, and reports whether it had one. Entries that were returned earlier may move.
func (h *hashTable) put(e *Entry) (replaced bool) {
	h.tidy()
	i, hash := h.locate(e.Key)
	if replaced = !h.places[i].vacant(); replaced {
		h.release(&h.places[i])
	}
	h.head = e.appendHead(h.head[:0])
	h.places[i] = place{hash, h.arena.Put(h.head, e.Value)}
	h.count++
	h.bytes += int64(len(h.head) + len(e.Value) + placeCost)
	return replaced
}

func (h *hashTable) release(p *place) {
	h.count--
	h.bytes -= int64(len(h.arena.Bytes(p.entry)) + placeCost)
	h.arena.Free(p.entry)
	*p = place{}
}

// remove reports whether the key had an entry.
func (h *hashTable) remove(key []byte) bool {
	gap, _ := h.locate(key)
	if h.places[gap].vacant() {
		return false
	}
	h.release(&h.places[gap])
	// Pull back each later entry whose probe would now stop short at the gap.
	mask := h.mask()
	for i := (gap + 1) & mask; !h.places[i].vacant(); i = (i + 1) & mask {
		if (i-h.places[i].hash)&mask >= (i-gap)&mask {
			h.places[gap], h.places[i], gap = h.places[i], place{}, i
		}
	}
	return true
}

// tidy makes room for one more entry, and gives back what removed ones have left unused.
func (h *hashTable) tidy() {
	switch {
	case h.count >= len(h.places)/4*3:
		h.resize(2 * len(h.places))
	case h.count < len(h.places)/16 && len(h.places) > 1024:
		h.resize(len(h.places) / 4)
	}
	if !h.arena.Sparse() {
		return
	}
	for i := range h.places {
		if p := &h.places[i]; !p.vacant() {
			p.entry = h.arena.Move(p.entry)
		}
	}
}

func (h *hashTable) resize(places int) {
	old := h.places
	h.places = make([]place, places)
	for _, p := range old {
		if p.vacant() {
			continue
		}
		i := p.hash & h.mask()
		for !h.places[i].vacant() {
			i = (i + 1) & h.mask()
		}
		h.places[i] = p
	}
}

func (h *hashTable) all(yield func(packed) bool) {
	for _, p := range h.places {
		if !p.vacant() && !yield(h.arena.Bytes(p.entry)) {
			return
		}
	}
}
