package table

import (
	"encoding/binary"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/sorted"
)

const (
	// reserveCost is about what an entry takes among reserves, besides its bytes.
	reserveCost = 192
	// reserveSubSize is the size of a reserve's Sub: its time and its rank.
	reserveSubSize = timeSize + 8
)

// reserves are the entries whose key has a later entry from another origin. A reserve takes its
// key back once the later entries have gone. No lookup reads a reserve, so it is held frozen.
type reserves struct {
	*common
	byKey *sorted.Map // latest first
	// byOrigin has the Sub and then the key of each origin's reserve, which the reserve's expiry comes before.
	byOrigin     *sorted.Map
	coldByOrigin cold.Space
	expiries     alarms // of the hot reserves, by origin
	hotBytes     int64
}

func newReserves(c *common) *reserves {
	byKey, byOrigin := noSpace, noSpace
	if c.options.Origins {
		byKey, byOrigin = c.space("reserves"), c.space("reserve origins")
	}
	r := &reserves{common: c, byKey: sorted.NewMap(byKey), byOrigin: sorted.NewMap(byOrigin), coldByOrigin: byOrigin}
	r.byOrigin.Due = func(origin []byte, e sorted.Entry) []byte {
		return alarm{cold.Time(e.Value), string(origin)}.appendDue(nil)
	}
	return r
}

func (r *reserves) add(e *Entry) {
	rank := e.Rank
	if rank == 0 {
		rank = r.state.Rank + 1
	}
	r.state.Rank = max(r.state.Rank, rank)
	at, held := r.expiry(e), e.pack()
	place := binary.BigEndian.AppendUint64(cold.AppendTime(cold.AppendTime(nil, at), ^e.Time), ^rank)
	r.byKey.Put(e.Key, place[timeSize:], r.freeze(held))
	r.byOrigin.Put(e.Origin, nil, append(place, e.Key...))
	r.hotBytes += int64(len(held) + reserveCost)
	if at != never && r.expiries.add(alarm{at, string(e.Origin)}, r.byOrigin.HotLen()) {
		r.expiries.reset(r.hotEntries, func(e *Entry) alarm { return alarm{r.expiry(e), string(e.Origin)} })
	}
}

func (r *reserves) remove(origin []byte) {
	place, found := r.byOrigin.Get(origin, nil)
	if !found {
		return
	}
	sub, key := place[timeSize:][:reserveSubSize], place[timeSize+reserveSubSize:]
	r.byOrigin.Delete(origin, nil)
	stored, found := r.byKey.Get(key, sub)
	if !found { // the cold part has failed
		return
	}
	size, hot := frozenSize(stored)+reserveCost, r.byKey.HotLen()
	if r.byKey.Delete(key, sub); r.byKey.HotLen() < hot {
		r.hotBytes -= size
	} else {
		r.state.Bytes -= size
	}
}

func (r *reserves) has(key []byte) bool {
	_, found := r.byKey.Seek(key, nil)
	return found
}

// take removes and returns the latest reserve of a key.
func (r *reserves) take(key []byte) (e Entry, found bool) {
	stored, found := r.byKey.Seek(key, nil)
	if found {
		e = r.thaw(stored.Value).unpack()
		r.remove(e.Origin)
	}
	return e, found
}

func (r *reserves) expire(now int64) {
	for r.expiries.next(r.coldByOrigin) <= now && r.sound() {
		first, isCold := r.expiries.firstCold(r.coldByOrigin)
		if !isCold {
			first = r.expiries.pop()
		}
		if place, found := r.byOrigin.Get([]byte(first.key), nil); found && cold.Time(place) <= now {
			r.remove([]byte(first.key))
		}
	}
}

func (r *reserves) entry(stored sorted.Entry) Entry {
	e := r.thaw(stored.Value).unpack()
	e.Reserve, e.Rank = true, ^binary.BigEndian.Uint64(stored.Sub[timeSize:])
	return e
}

func (r *reserves) hotEntries(yield func(Entry) bool) {
	r.byKey.Hot(func(_ []byte, e sorted.Entry) bool { return yield(r.entry(e)) })
}

func (r *reserves) coldEntries(yield func(Entry) bool) {
	r.byKey.Cold(func(_ []byte, e sorted.Entry) bool { return yield(r.entry(e)) })
}

func (r *reserves) HotSize() int64 {
	return r.byKey.HotSize() + r.byOrigin.HotSize() + r.expiries.hotSize()
}

func (r *reserves) Spill() {
	r.byKey.Spill()
	r.byOrigin.Spill()
	r.state.Bytes += r.hotBytes
	r.expiries, r.hotBytes = nil, 0
}
