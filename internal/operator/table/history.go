package table

import (
	"cmp"
	"slices"
)

// versionCost is about what a version takes in a history, besides its bytes.
const versionCost = 128

// history is the entryStore with each key's versions, earliest first.
type history struct {
	keys map[string][]packed
	// supersessions say when a key may have a version to let go.
	supersessions alarms
	held          tally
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

func (h *history) at(key []byte, time int64) (Entry, bool) {
	versions := h.keys[string(key)]
	i := inForce(versions, time)
	if i < 0 {
		return Entry{}, false
	}
	e := versions[i].unpack()
	return e, !e.Removal()
}

func (h *history) newest(key []byte) packed {
	versions := h.keys[string(key)]
	if len(versions) == 0 {
		return nil
	}
	return versions[len(versions)-1]
}

// put replaces a version with the same time.
func (h *history) put(e *Entry) {
	key, version := string(e.Key), packed(append(e.appendHead(nil), e.Value...))
	versions := h.keys[key]
	if len(versions) == 0 {
		h.held.countKey(1, e.Key)
	}
	i, exact := search(versions, e.Time)
	if exact {
		h.count(-1, versions[i])
		versions[i] = version
	} else {
		versions = slices.Insert(versions, i, version)
	}
	h.keys[key] = versions
	h.count(1, version)
	h.supersessions.set(alarm{e.Time, key}, h.held.Entries, h.all, func(e *Entry) alarm { return alarm{e.Time, string(e.Key)} })
}

func (h *history) count(sign int, versions ...packed) {
	for _, v := range versions {
		h.held.Entries += sign
		h.held.Bytes += int64(sign * (len(v) + versionCost))
	}
}

func (h *history) prune(horizon int64) {
	for len(h.supersessions) > 0 && h.supersessions[0].at <= horizon {
		key := h.supersessions.pop().key
		versions := h.keys[key]
		first := inForce(versions, horizon)
		if first < 0 {
			continue
		}
		if e := versions[first].unpack(); e.Removal() {
			first++
		}
		h.count(-1, versions[:first]...)
		clear(versions[:first])
		if h.keys[key] = versions[first:]; first == len(versions) {
			h.held.countKey(-1, []byte(key))
			delete(h.keys, key)
		}
	}
}

func (h *history) forget(key []byte) {
	if h.keys[string(key)] != nil {
		h.held.countKey(-1, key)
	}
	h.count(-1, h.keys[string(key)]...)
	delete(h.keys, string(key))
}

func (h *history) all(yield func(Entry) bool) {
	for _, versions := range h.keys {
		for _, v := range versions {
			if !yield(v.unpack()) {
				return
			}
		}
	}
}

func (h *history) size() Size { return h.held.Size }
