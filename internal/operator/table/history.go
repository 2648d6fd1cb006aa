package table

import (
	"cmp"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// versionCost is about what a version takes in a history, besides its bytes.
const versionCost = 128

// history is the entryStore with each key's versions. Some of a key's versions may be hot and others cold.
type history struct {
	*common
	hot      map[string][]packed // earliest first
	hotCount int
	hotBytes int64
	// supersessions say when a key may have a version to let go.
	supersessions, expiries alarms
	cold                    coldVersions
}

func newHistory(c *common) *history {
	return &history{common: c, hot: map[string][]packed{}, cold: newColdVersions(c)}
}

func search(versions []packed, time int64) (int, bool) {
	return slices.BinarySearchFunc(versions, time, func(v packed, t int64) int { return cmp.Compare(v.time(), t) })
}

// inForce returns the place of the last version that is dated by a time, or -1.
func inForce(versions []packed, time int64) int {
	i, exact := search(versions, time)
	if exact {
		return i
	}
	return i - 1
}

// at returns a key's last version that is dated by a time, or nil.
func (h *history) at(key []byte, time int64) (version packed) {
	if versions := h.hot[string(key)]; time == never && len(versions) > 0 {
		version = versions[len(versions)-1]
	} else if i := inForce(versions, time); i >= 0 {
		version = versions[i]
	}
	if e, found := h.cold.at(key, time); found && (version == nil || versionTime(e.Sub) > version.time()) {
		return h.thaw(e.Value)
	}
	return version
}

func (h *history) newest(key []byte) packed { return h.at(key, never) }

func (h *history) has(key []byte) bool {
	if len(h.hot[string(key)]) > 0 {
		return true
	}
	_, found := h.cold.at(key, never)
	return found
}

// put replaces a version with the same time.
func (h *history) put(e *Entry) {
	key, version := string(e.Key), e.pack()
	if !h.has(e.Key) {
		h.countKey(1, e.Key)
	}
	versions := h.hot[key]
	if i, exact := search(versions, e.Time); exact {
		h.uncount(versions[i : i+1])
		versions[i] = version
	} else {
		if was, found := h.cold.at(e.Key, e.Time); found && versionTime(was.Sub) == e.Time {
			h.removeCold(was)
		}
		h.hot[key] = slices.Insert(versions, i, version)
	}
	h.hotCount++
	h.hotBytes += int64(len(version) + versionCost)
	h.children.add(e)
	if h.supersessions.add(alarm{e.Time, key}, h.hotCount) {
		h.supersessions.reset(h.hotEntries, func(e *Entry) alarm { return alarm{e.Time, string(e.Key)} })
	}
	if at := h.expiry(e); at != never && h.expiries.add(alarm{at, key}, h.hotCount) {
		h.expiries.reset(h.hotEntries, h.expiryAlarm)
	}
}

func (h *history) uncount(versions []packed) {
	for _, v := range versions {
		h.hotCount--
		h.hotBytes -= int64(len(v) + versionCost)
		h.children.remove(v)
	}
}

func (h *history) removeCold(e cold.Entry) {
	h.state.Bytes -= frozenSize(e.Value) + versionCost
	h.children.remove(frozen(e.Value))
	h.cold.remove(e)
}

// removeUpTo removes the versions of a key that are dated by a time. The key must have a version.
func (h *history) removeUpTo(key []byte, time int64) {
	versions := h.hot[string(key)]
	if kept := inForce(versions, time) + 1; kept > 0 {
		h.uncount(versions[:kept])
		if clear(versions[:kept]); kept == len(versions) {
			delete(h.hot, string(key))
		} else {
			h.hot[string(key)] = versions[kept:]
		}
	}
	for e, found := h.cold.at(key, time); found; e, found = h.cold.at(key, time) {
		time = versionTime(e.Sub)
		h.removeCold(e)
	}
	if !h.has(key) {
		h.countKey(-1, key)
	}
}

func (h *history) prune(horizon int64) {
	for h.supersessions.next(h.cold.supersessions) <= min(horizon, never-1) && h.sound() {
		key := []byte(h.supersessions.popWith(h.cold.supersessions).key)
		if version := h.at(key, horizon); version == nil {
			continue
		} else if e := version.unpack(); e.Removal() {
			h.removeUpTo(key, e.Time)
		} else if e.Time > earliest {
			h.removeUpTo(key, e.Time-1)
		}
	}
}

func (h *history) forget(key []byte) {
	if h.has(key) {
		h.removeUpTo(key, never)
	}
}

func (h *history) nextExpiry() int64 { return h.expiries.next(h.cold.expiries) }

func (h *history) popExpiry() alarm { return h.expiries.popWith(h.cold.expiries) }

func (h *history) hotEntries(yield func(Entry) bool) {
	for _, versions := range h.hot {
		for _, v := range versions {
			if !yield(v.unpack()) {
				return
			}
		}
	}
}

// versions yields a key's versions: the cold ones from the latest, and then the hot ones from the earliest.
func (h *history) versions(key []byte, yield func(Entry) bool) bool {
	for e, found := h.cold.at(key, never); found; {
		version := h.thaw(e.Value).unpack()
		if !yield(version) {
			return false
		}
		if found = version.Time > earliest; found {
			e, found = h.cold.at(key, version.Time-1)
		}
	}
	for _, v := range h.hot[string(key)] {
		if !yield(v.unpack()) {
			return false
		}
	}
	return true
}

func (h *history) all(yield func(Entry) bool) {
	for key := range h.allKeys {
		if !h.versions(key, yield) {
			return
		}
	}
}

func (h *history) allKeys(yield func([]byte) bool) {
	for key := range h.hot {
		if !yield([]byte(key)) {
			return
		}
	}
	for key := range h.cold.keys {
		if h.hot[string(key)] == nil && !yield(key) {
			return
		}
	}
}

func (h *history) size() (hot, spilled int, hotBytes int64) {
	return h.hotCount, h.cold.versions.Len(), h.hotBytes
}

func (h *history) HotSize() int64 { return h.hotBytes + h.expiries.hotSize() }

func (h *history) Spill() {
	// A version whose supersession has been handled needs no alarm, and has none left.
	slices.SortFunc(h.supersessions, alarm.compare)
	for _, a := range slices.Compact(h.supersessions) {
		if _, held := search(h.hot[a.key], a.at); held {
			h.cold.addAlarm(h.cold.supersessions, a, a.at)
		}
	}
	for _, versions := range h.hot {
		last := versions[len(versions)-1].unpack()
		h.cold.addAlarm(h.cold.expiries, h.expiryAlarm(&last), last.Time)
	}
	for _, versions := range h.hot {
		for _, v := range versions {
			h.cold.add(v.key(), v.time(), h.freeze(v))
		}
	}
	h.state.Bytes += h.hotBytes
	h.hot, h.hotCount, h.hotBytes, h.supersessions, h.expiries = map[string][]packed{}, 0, 0, nil, nil
}

func (h *history) detach() {
	h.cold.clearAlarms()
	h.cold = coldVersions{versions: h.cold.versions.Detach(), supersessions: noSpace, expiries: noSpace}
}

func (h *history) clearCold() {
	h.cold.clearAlarms()
	h.cold.versions.Clear()
}
