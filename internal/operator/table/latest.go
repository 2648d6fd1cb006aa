package table

import (
	"bytes"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// latest is the entryStore with one entry a key. A cold entry's Due is its expiry.
type latest struct {
	*common
	hot      hashTable
	expiries alarms // of the hot entries
	space    cold.Space
	recent   cache
}

func newLatest(c *common) *latest {
	return &latest{common: c, hot: newHashTable(), space: c.space("entries")}
}

func (l *latest) newest(key []byte) packed {
	if p := l.hot.get(key); p != nil || l.space.Len() == 0 {
		return p
	}
	p := l.recent.get(key)
	if p == nil {
		if e, found := l.space.Get(key); found {
			p = l.thaw(e.Value)
			l.recent.add(p)
		}
	}
	return p
}

func (l *latest) put(e *Entry) {
	if l.children != nil {
		l.children.replace(l.newest(e.Key), e)
	}
	if !l.hot.put(e) && !l.removeCold(e.Key) {
		l.countKey(1, e.Key)
	}
	if at := l.expiry(e); at != never && l.expiries.add(alarm{at, string(e.Key)}, l.hot.count) {
		l.expiries.reset(l.hotEntries, l.expiryAlarm)
	}
}

func (l *latest) forget(key []byte) {
	if l.children != nil {
		l.children.remove(l.newest(key))
	}
	if l.hot.remove(key) || l.removeCold(key) {
		l.countKey(-1, key)
	}
}

func (l *latest) removeCold(key []byte) bool {
	if l.space.Len() == 0 {
		return false
	}
	e, found := l.space.Get(key)
	if found {
		l.state.Bytes -= frozenSize(e.Value) + placeCost
		l.space.Remove(e)
		l.recent.remove(key)
	}
	return found
}

func (l *latest) nextExpiry() int64 { return l.expiries.next(l.space) }

func (l *latest) popExpiry() alarm {
	if first, isCold := l.expiries.firstCold(l.space); isCold {
		return first // which goes with its entry
	}
	return l.expiries.pop()
}

func (l *latest) hotEntries(yield func(Entry) bool) {
	for p := range l.hot.all {
		if !yield(p.unpack()) {
			return
		}
	}
}

func (l *latest) all(yield func(Entry) bool) {
	for e := range l.hotEntries {
		if !yield(e) {
			return
		}
	}
	for e := range l.space.All() {
		if !yield(l.thaw(e.Value).unpack()) {
			return
		}
	}
}

func (l *latest) allKeys(yield func([]byte) bool) {
	for p := range l.hot.all {
		if !yield(p.key()) {
			return
		}
	}
	for e := range l.space.All() {
		if !yield(bytes.Clone(e.Key)) {
			return
		}
	}
}

func (l *latest) size() (hot, spilled int, hotBytes int64) {
	return l.hot.count, l.space.Len(), l.hot.bytes
}

func (l *latest) HotSize() int64 { return l.hot.bytes + l.expiries.hotSize() + l.recent.size() }

func (l *latest) Spill() {
	var due []byte
	for p := range l.hot.all {
		e := p.unpack()
		due = l.expiryAlarm(&e).appendDue(due[:0])
		l.space.Add(cold.Entry{Key: e.Key, Due: due, Value: l.freeze(p)})
	}
	l.state.Bytes += l.hot.bytes
	l.hot, l.expiries, l.recent = newHashTable(), nil, cache{}
}

func (l *latest) detach() { l.space = l.space.Detach() }

func (l *latest) clearCold() { l.space.Clear() }
