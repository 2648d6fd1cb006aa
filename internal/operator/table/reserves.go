package table

import (
	"container/list"
	"math"
)

// reserveCost is about what an entry takes among reserves, besides its bytes.
const reserveCost = 192

// reserves are the entries whose key has a later entry from another origin. A reserve takes its
// key back once the later entries have gone.
type reserves struct {
	byKey    map[string]*list.List // of packed, earliest first
	byOrigin map[string]*list.Element
	expiries alarms // by origin
	expiry   func(*Entry) int64
	bytes    int64
}

func newReserves(expiry func(*Entry) int64) reserves {
	return reserves{byKey: map[string]*list.List{}, byOrigin: map[string]*list.Element{}, expiry: expiry}
}

func reserveAt(place *list.Element) packed { return place.Value.(packed) }

func (r *reserves) add(e *Entry) {
	line := r.byKey[string(e.Key)]
	if line == nil {
		line = list.New()
		r.byKey[string(e.Key)] = line
	}
	held := packed(append(e.appendHead(nil), e.Value...))
	place := line.PushBack(held)
	for before := place.Prev(); before != nil && reserveAt(before).time() > e.Time; before = place.Prev() {
		line.MoveBefore(place, before)
	}
	r.byOrigin[string(e.Origin)] = place
	r.bytes += int64(len(held) + reserveCost)
	if at := r.expiry(e); at != math.MaxInt64 {
		r.expiries.set(alarm{at, string(e.Origin)}, len(r.byOrigin), r.all, func(e *Entry) alarm { return alarm{r.expiry(e), string(e.Origin)} })
	}
}

func (r *reserves) remove(origin []byte) {
	place := r.byOrigin[string(origin)]
	if place == nil {
		return
	}
	key, _ := reserveAt(place).sized()
	line := r.byKey[string(key)]
	if line.Remove(place); line.Len() == 0 {
		delete(r.byKey, string(key))
	}
	delete(r.byOrigin, string(origin))
	r.bytes -= int64(len(reserveAt(place)) + reserveCost)
}

// take removes and returns the latest reserve of a key.
func (r *reserves) take(key []byte) (e Entry, found bool) {
	line := r.byKey[string(key)]
	if line == nil {
		return e, false
	}
	e = reserveAt(line.Back()).unpack()
	r.remove(e.Origin)
	return e, true
}

func (r *reserves) expire(now int64) {
	for len(r.expiries) > 0 && r.expiries[0].at <= now {
		if place := r.byOrigin[r.expiries.pop().key]; place != nil {
			if e := reserveAt(place).unpack(); r.expiry(&e) <= now {
				r.remove(e.Origin)
			}
		}
	}
}

func (r *reserves) all(yield func(Entry) bool) {
	for _, line := range r.byKey {
		for place := line.Front(); place != nil; place = place.Next() {
			e := reserveAt(place).unpack()
			if e.Reserve = true; !yield(e) {
				return
			}
		}
	}
}
