package table

import (
	"bytes"
	"hash/maphash"

	"github.com/jetjoin/jetjoin/internal/operator/arena"
)

// placeCost is about what an entry takes in a latest's places.
const placeCost = 32

// latest is the entryStore with one entry a key: a hash table with linear probing, over an
// arena. A Go map would take twice the memory, and give the garbage collector all of it to scan.
type latest struct {
	places []place // a power of two of them, at most three quarters used
	arena  arena.Arena
	seed   maphash.Seed
	held   tally
	head   []byte // scratch
}

type place struct {
	hash  uint32
	entry arena.Extent
}

func (p *place) vacant() bool { return p.entry == arena.Extent{} }

func newLatest(held tally) *latest {
	return &latest{places: make([]place, 64), seed: maphash.MakeSeed(), held: held}
}

func (l *latest) mask() uint32 { return uint32(len(l.places) - 1) }

// locate returns the place of a key, or the vacant one that it would get.
func (l *latest) locate(key []byte) (i, hash uint32) {
	hash = uint32(maphash.Bytes(l.seed, key))
	for i = hash & l.mask(); !l.places[i].vacant(); i = (i + 1) & l.mask() {
		if l.places[i].hash == hash {
			if own, _ := packed(l.arena.Bytes(l.places[i].entry)).sized(); bytes.Equal(own, key) {
				break
			}
		}
	}
	return i, hash
}

func (l *latest) newest(key []byte) packed {
	i, _ := l.locate(key)
	if l.places[i].vacant() {
		return nil
	}
	return l.arena.Bytes(l.places[i].entry)
}

func (l *latest) put(e *Entry) {
	l.tidy()
	i, hash := l.locate(e.Key)
	if l.places[i].vacant() {
		l.held.countKey(1, e.Key)
	}
	l.release(&l.places[i])
	l.head = e.appendHead(l.head[:0])
	l.places[i] = place{hash, l.arena.Put(l.head, e.Value)}
	l.count(1, len(l.head)+len(e.Value))
}

func (l *latest) count(entries, bytes int) {
	l.held.Entries += entries
	l.held.Bytes += int64(entries * (bytes + placeCost))
}

func (l *latest) release(p *place) {
	if !p.vacant() {
		l.count(-1, len(l.arena.Bytes(p.entry)))
		l.arena.Free(p.entry)
		*p = place{}
	}
}

func (l *latest) forget(key []byte) {
	gap, _ := l.locate(key)
	if l.places[gap].vacant() {
		return
	}
	l.held.countKey(-1, key)
	l.release(&l.places[gap])
	// Pull back each later entry whose probe would now stop short at the gap.
	mask := l.mask()
	for i := (gap + 1) & mask; !l.places[i].vacant(); i = (i + 1) & mask {
		if (i-l.places[i].hash)&mask >= (i-gap)&mask {
			l.places[gap], l.places[i], gap = l.places[i], place{}, i
		}
	}
}

// tidy makes room for one more entry, and gives back what removed ones have left unused.
func (l *latest) tidy() {
	switch {
	case l.held.Entries >= len(l.places)/4*3:
		l.resize(2 * len(l.places))
	case l.held.Entries < len(l.places)/16 && len(l.places) > 1024:
		l.resize(len(l.places) / 4)
	}
	if !l.arena.Sparse() {
		return
	}
	for i := range l.places {
		if p := &l.places[i]; !p.vacant() {
			p.entry = l.arena.Move(p.entry)
		}
	}
}

func (l *latest) resize(places int) {
	old := l.places
	l.places = make([]place, places)
	for _, p := range old {
		if p.vacant() {
			continue
		}
		i := p.hash & l.mask()
		for !l.places[i].vacant() {
			i = (i + 1) & l.mask()
		}
		l.places[i] = p
	}
}

func (l *latest) all(yield func(Entry) bool) {
	for _, p := range l.places {
		if !p.vacant() && !yield(packed(l.arena.Bytes(p.entry)).unpack()) {
			return
		}
	}
}

func (l *latest) size() Size { return l.held.Size }
