package window

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/parse/wire"
)

// dormant has hot groups that only remember closed windows. Most keys end so, and stay so for as long as keep.
// Here they are in their stored form, which is far smaller, and has no pointers for the collector to follow.
type dormant struct {
	// queue has the entries from first on, in the order of their forgetTimer. An entry is that time, a length
	// and a stored group. The length is negative once the group has been taken.
	queue  []byte
	first  int
	latest int64 // the time of the last entry
	live   int   // the bytes of the entries that have not been taken

	seed   maphash.Seed
	places map[uint64]int // in queue, by the hash of the key
}

const entryHeader = 8 + 4

func newDormant() *dormant {
	return &dormant{latest: clock.Never, seed: maphash.MakeSeed(), places: map[uint64]int{}}
}

func (d *dormant) len() int { return len(d.places) }

// size is about how many bytes of memory the groups take.
func (d *dormant) size() int64 {
	const perPlace = 32
	return int64(d.live + d.live/2 + perPlace*len(d.places))
}

// add reports false if a group is due before the last that was added, or if another key has its hash.
func (d *dormant) add(g *group, f *folds) bool {
	hash, place := maphash.String(d.seed, g.key), len(d.queue)
	if _, taken := d.places[hash]; taken || g.due[forgetTimer] < d.latest {
		return false
	}
	const usualEntry = 128
	if cap(d.queue)-place < usualEntry {
		d.queue = slices.Grow(d.queue, place/2) // the smaller steps of append would copy each entry five times
	}
	d.latest, d.places[hash] = g.due[forgetTimer], place
	d.queue = g.appendTo(append(binary.LittleEndian.AppendUint64(d.queue, uint64(d.latest)), 0, 0, 0, 0), f)
	d.setLength(place, len(d.queue)-place-entryHeader)
	d.live += len(d.queue) - place
	return true
}

func (d *dormant) setLength(place, n int) {
	binary.LittleEndian.PutUint32(d.queue[place+8:], uint32(n))
}

// at returns the group of the entry at a place, or nil if it has been taken, and the place of the next entry.
func (d *dormant) at(place int) (stored []byte, next int) {
	start, n := place+entryHeader, int(int32(binary.LittleEndian.Uint32(d.queue[place+8:])))
	if n < 0 {
		return nil, start - n
	}
	return d.queue[start : start+n], start + n
}

func keyOfStored(stored []byte) []byte { return wire.NewReader(stored).Bytes() }

// find returns a key's stored group, or nil.
func (d *dormant) find(key []byte) []byte {
	if place, found := d.places[maphash.Bytes(d.seed, key)]; found {
		if stored, _ := d.at(place); string(keyOfStored(stored)) == string(key) {
			return stored
		}
	}
	return nil
}

// due returns the first group's forgetTimer, or [clock.Forever].
func (d *dormant) due() int64 {
	if d.live == 0 {
		return clock.Forever
	}
	return int64(binary.LittleEndian.Uint64(d.queue[d.first:]))
}

// firstKey returns the key of the group that is due first. There must be one.
func (d *dormant) firstKey() []byte {
	stored, _ := d.at(d.first)
	return keyOfStored(stored)
}

// remove takes out the group of a key that has one.
func (d *dormant) remove(key []byte) {
	hash := maphash.Bytes(d.seed, key)
	stored, _ := d.at(d.places[hash])
	d.setLength(d.places[hash], -len(stored))
	d.live -= entryHeader + len(stored)
	delete(d.places, hash)
	for d.first < len(d.queue) {
		stored, next := d.at(d.first)
		if stored != nil {
			break
		}
		d.first = next
	}
	const spare = 1 << 10 // so that a short queue is not compacted often
	if len(d.queue) > 2*d.live+spare {
		d.compact()
	}
}

// compact lets go of the entries that have been taken.
func (d *dormant) compact() {
	queue, places := make([]byte, 0, d.live+d.live/2), make(map[uint64]int, len(d.places))
	for place, stored := range d.all() {
		places[maphash.Bytes(d.seed, keyOfStored(stored))] = len(queue)
		queue = append(queue, d.queue[place:place+entryHeader+len(stored)]...)
	}
	d.queue, d.places, d.first = queue, places, 0
}

// all yields the stored groups in order, each with its place.
func (d *dormant) all() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for place := d.first; place < len(d.queue); {
			stored, next := d.at(place)
			if stored != nil && !yield(place, stored) {
				return
			}
			place = next
		}
	}
}
