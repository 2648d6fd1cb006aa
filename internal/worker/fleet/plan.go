package fleet

import "slices"

// plan returns the member that should have each of the jobs that are spread over
// the fleet, or "" where none may. Every member works it out for itself, those of
// the first release too, so it depends on nothing but the view.
//
// Jobs stay where they are, except for as few as even out the counts.
func plan(members []Member, holders []string, may func(m *Member, slot int) bool) []string {
	load := map[string]int{}
	// idlest returns the least loaded member that may take a job.
	idlest := func(slot int) (best string) {
		for _, m := range members {
			if may(&m, slot) && (best == "" || load[m.Session] < load[best]) {
				best = m.Session
			}
		}
		return best
	}

	owners := make([]string, len(holders))
	for slot, holder := range holders {
		if slices.ContainsFunc(members, func(m Member) bool { return m.Session == holder && may(&m, slot) }) {
			owners[slot] = holder
			load[holder]++
		}
	}
	for slot := range owners {
		if owners[slot] == "" {
			owners[slot] = idlest(slot)
			load[owners[slot]]++
		}
	}
	for {
		move, widest := -1, 1
		for slot, owner := range slices.Backward(owners) {
			if gap := load[owner] - load[idlest(slot)]; gap > widest {
				move, widest = slot, gap
			}
		}
		if move < 0 {
			return owners
		}
		from, to := owners[move], idlest(move)
		owners[move], load[from], load[to] = to, load[from]-1, load[to]+1
	}
}
