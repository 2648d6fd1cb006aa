package window

import (
	"encoding/binary"
	"errors"
	"maps"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// groups has a shard's groups, hot and cold, by key and in the order of each timer.
//
// In the cold part each timer has a space, in which a group has an entry if the timer is set. The
// entry in the space of closeTimer is always there, and has the group itself.
type groups struct {
	groupsState
	folds *folds
	store cold.Store

	hot     map[string]*group
	hotSize int64
	// dormant is part of the hot state, but its groups are not in hot, hotSize or alarms. It stays empty with updates,
	// where the order in which groups forget decides when their slices go.
	dormant *dormant
	revised bool
	alarms  [timers]alarms
	spaces  [timers]cold.Space
	// soonest is, for each timer, a time before which no group is due.
	soonest [timers]int64

	coldKey []byte // scratch
}

// groupsState is what a snapshot has of [groups], besides the hot groups.
type groupsState struct {
	totals
	// Made counts the groups, and Arrivals the records, that there have ever been.
	Made     uint64 `json:"made"`
	Arrivals uint64 `json:"arrivals"`
	// Forgotten is the latest end of a window of which the shard no longer knows that it has closed.
	Forgotten int64 `json:"forgotten"`
}

// totals are sums over groups.
type totals struct {
	Open int   `json:"open"`
	Cost int64 `json:"cost"`
	Size int64 `json:"size"`
}

func totalsOf(g *group) totals { return totals{g.open, g.cost, g.size()} }

// spareAlarms keeps a small heap from being pruned often.
const spareAlarms = 64

var spaceNames = [timers]string{"windows", "windows.queue", "windows.forget", "windows.start"}

func newGroups(store cold.Store, f *folds, revised bool) *groups {
	s := &groups{groupsState: groupsState{Forgotten: clock.Never}, folds: f, store: store, hot: map[string]*group{}, dormant: newDormant(), revised: revised}
	for t := range timers {
		s.spaces[t] = store.Space(spaceNames[t])
		s.first(t)
	}
	return s
}

// take returns a key's group, which is new if the key has none. The caller must put it back.
func (s *groups) take(key []byte) *group {
	if g := s.hot[string(key)]; g != nil {
		return g
	}
	if g := s.wake(key); g != nil {
		return g
	}
	if g := s.load(key); g != nil {
		return g
	}
	s.Made++
	g := newGroup(string(key), s.Made)
	s.hot[g.key] = g
	return g
}

// put takes note of the changes to a group, and lets go of a group that has nothing left.
func (s *groups) put(g *group) {
	g.due[queueTimer], g.due[forgetTimer] = clock.Forever, clock.Forever
	if len(g.queue) > 0 {
		g.due[queueTimer] = g.queue[0].at
	}
	if len(g.decided) > 0 {
		g.due[forgetTimer] = g.decided[0].until
	}
	now := totalsOf(g)
	if g.isEmpty() {
		now = totals{}
		delete(s.hot, g.key)
	}
	s.Open, s.Cost = s.Open+now.Open-g.counted.Open, s.Cost+now.Cost-g.counted.Cost
	s.Size, s.hotSize = s.Size+now.Size-g.counted.Size, s.hotSize+now.Size-g.counted.Size
	if g.counted = now; len(g.slices) > 0 || !s.lull(g) {
		s.arm(g)
	}
}

// lull makes a hot group dormant, and reports whether it could.
func (s *groups) lull(g *group) bool {
	if s.revised || len(g.slices)+len(g.queue) > 0 || len(g.decided) == 0 || !s.dormant.add(g, s.folds) {
		return false
	}
	delete(s.hot, g.key)
	s.hotSize -= g.counted.Size
	s.soonest[forgetTimer] = min(s.soonest[forgetTimer], g.due[forgetTimer])
	g.disarm()
	return true
}

// wake is the reverse of lull. It returns nil if the key has no dormant group.
func (s *groups) wake(key []byte) *group {
	stored := s.dormant.find(key)
	if stored == nil {
		return nil
	}
	g := readGroup(stored, s.folds)
	s.dormant.remove(key)
	return s.adopt(g)
}

func (s *groups) arm(g *group) {
	for t := range timers {
		if g.due[t] < g.armed[t] {
			s.alarms[t].arm(t, g)
			s.soonest[t] = min(s.soonest[t], g.due[t])
			if len(s.alarms[t]) > 2*len(s.hot)+spareAlarms {
				s.alarms[t].prune(t, s.hot)
			}
		}
	}
}

// adopt makes a group that has been read hot. The totals have it already. The caller must put it back.
func (s *groups) adopt(g *group) *group {
	s.hot[g.key] = g
	s.hotSize += g.counted.Size
	return g
}

// first returns the group that is due first by a timer. The alarm has no group if that group is cold.
func (s *groups) first(t timer) alarm {
	first := s.alarms[t].first(t)
	if due := s.spaces[t].FirstDue(); len(due) > 0 {
		if turn := (turn{cold.Time(due), binary.BigEndian.Uint64(due[8:])}); turn.before(first.turn) {
			first = alarm{turn: turn}
		}
	}
	if s.soonest[t] = first.at; t == forgetTimer {
		s.soonest[t] = min(first.at, s.dormant.due())
	}
	return first
}

// takeDue returns the group that is due first by a timer, or nil if none is due by a time. The caller must put it back.
func (s *groups) takeDue(t timer, by int64) *group {
	if s.soonest[t] > by {
		return nil
	}
	if t == forgetTimer && s.dormant.due() <= min(by, clock.Forever-1) {
		return s.wake(s.dormant.firstKey())
	}
	switch first := s.first(t); {
	case first.at > by || first.at == clock.Forever:
		return nil
	case first.group != nil:
		return first.group
	}
	if e, found := s.spaces[t].First(); found {
		return s.load(e.Key[1:])
	}
	return nil // the store has failed
}

// peek returns a key's group, or nil, and leaves it where it is. The caller must not change it.
func (s *groups) peek(key []byte) *group {
	if g := s.hot[string(key)]; g != nil {
		return g
	}
	if stored := s.dormant.find(key); stored != nil {
		return readGroup(stored, s.folds)
	}
	if e, found := s.spaces[closeTimer].Get(s.keyInCold(key)); found {
		return s.read(e)
	}
	return nil
}

// read returns the group in a cold entry. It fails the store, and returns nil, if the entry makes no sense.
func (s *groups) read(e cold.Entry) *group {
	g := readGroup(e.Value, s.folds)
	if g == nil {
		s.store.Fail(errors.New("the stored windows of a key are malformed"))
	}
	return g
}

// keyInCold gives the one group of a join without a key a key that is not empty.
func (s *groups) keyInCold(key []byte) []byte {
	s.coldKey = append(append(s.coldKey[:0], 'k'), key...)
	return s.coldKey
}

// load moves a key's group to the hot part. It returns nil if the cold part has none.
func (s *groups) load(key []byte) (g *group) {
	if s.spaces[closeTimer].Len() == 0 {
		return nil
	}
	key = s.keyInCold(key)
	for t, space := range s.spaces {
		if g != nil && g.due[t] == clock.Forever {
			continue
		}
		e, found := space.Get(key)
		if found && g == nil {
			g = s.read(e)
		}
		if !found || g == nil {
			return nil
		}
		space.Remove(e)
	}
	s.arm(s.adopt(g)) // now, since a row that the group is about to give reads the first of startTimer
	return g
}

// HotSize implements [cold.Hot].
func (s *groups) HotSize() int64 { return s.hotSize + s.dormant.size() }

// Spill implements [cold.Hot].
func (s *groups) Spill() {
	var e cold.Entry
	for t, space := range s.spaces {
		for g := range s.inMemory {
			e.Key, e.Due, e.Value = s.keyInCold([]byte(g.key)), e.Due[:0], e.Value[:0]
			if g.due[t] != clock.Forever {
				e.Due = binary.BigEndian.AppendUint64(cold.AppendTime(e.Due, g.due[t]), g.number)
			}
			if timer(t) == closeTimer {
				e.Value = g.appendTo(e.Value, s.folds)
			}
			if len(e.Due)+len(e.Value) > 0 {
				space.Add(e)
			}
		}
	}
	s.hot, s.hotSize, s.alarms, s.dormant = map[string]*group{}, 0, [timers]alarms{}, newDormant()
}

// inMemory yields a copy of each dormant group, in order, and then the other hot groups.
func (s *groups) inMemory(yield func(*group) bool) {
	for _, stored := range s.dormant.all() {
		if !yield(readGroup(stored, s.folds)) {
			return
		}
	}
	maps.Values(s.hot)(yield)
}
