package match

// chooseGroup is [single.onlyGroup] for a key that may have several groups. It turns
// g from the key's trees into the group chosen.
//
// A record joins the nearest group before or after it that is within the whole wait,
// and prefers one that lacks its source. Only the clock closes a group: the partner
// of an earlier one may be on its way.
func (s single) chooseGroup(r ref, g group) (peer ref, placed bool) {
	rec := s.store.slot(r)
	before, after := s.neighbours(g, rec.time)
	if before != none && rec.time > s.lastDeadline(before) {
		before = none
	}
	if after != none && rec.time < s.store.slot(after).time-int64(s.waits[0]) {
		after = none
	}
	lacks := func(peer ref) bool {
		start := s.store.slot(peer).time
		return s.store.latest(g[rec.source], window{start, start}) == none
	}
	switch {
	case after != none && (before == none || !lacks(before) && lacks(after)):
		peer = after
	case before != none:
		peer = before
	case s.holdIfLate(r):
		return none, true
	default:
		s.wait(r, rec.time+int64(s.join.Timeout))
		return none, true
	}
	s.narrow(g, s.store.slot(peer).time)
	return peer, false
}

// neighbours returns a member of the last group that starts by t, and of the first after it.
func (s single) neighbours(trees group, t int64) (before, after ref) {
	for _, tree := range trees {
		if r := s.store.latest(tree, window{never, t}); r != none && (before == none || s.store.slot(r).time > s.store.slot(before).time) {
			before = r
		}
		if r := s.store.firstFrom(tree, t+1); r != none && (after == none || s.store.slot(r).time < s.store.slot(after).time) {
			after = r
		}
	}
	return before, after
}

// narrow turns a key's trees into its group with the given start.
func (s single) narrow(trees group, start int64) {
	for source, tree := range trees {
		trees[source] = s.store.latest(tree, window{start, start})
	}
}

// whyLate says why a group that closes is late, or is empty if it has the fate of any other.
func (s single) whyLate(g group) string {
	r, missing := g.first(), g.absent()
	rec, wait := s.store.slot(r), int64(s.waits[0])
	return s.judgeLate(r, missing, missing, func(int) window { return window{rec.time - wait, rec.time + wait} })
}
