package fleet

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/store/roster"
)

// plan returns the session of the member that should have each job that is spread over the fleet,
// or "" if no member may take the job. Every member works the plan out for itself, whatever its
// release, so the plan must depend only on what all members read from the bucket.
//
// Jobs stay with their holders, except for the fewest moves that even out the members' loads.
func plan(members []roster.Member, holders []string, may func(m *roster.Member, slot int) bool) []string {
	const nobody = -1
	load, owners := make([]int, len(members)), slices.Repeat([]int{nobody}, len(holders))
	able := make([][]int, len(holders)) // the members that may take each job
	for slot, holder := range holders {
		for m := range members {
			if !may(&members[m], slot) {
				continue
			}
			if able[slot] = append(able[slot], m); members[m].Session == holder {
				owners[slot] = m
				load[m]++
			}
		}
	}
	idlest := func(slot int) int { return slices.MinFunc(able[slot], func(a, b int) int { return load[a] - load[b] }) }

	for slot, owner := range owners {
		if owner == nobody && len(able[slot]) > 0 {
			owners[slot] = idlest(slot)
			load[owners[slot]]++
		}
	}
	for {
		move, widest := nobody, 1
		for slot, owner := range slices.Backward(owners) {
			if owner != nobody && load[owner]-load[idlest(slot)] > widest {
				move, widest = slot, load[owner]-load[idlest(slot)]
			}
		}
		if move == nobody {
			break
		}
		from, to := owners[move], idlest(move)
		owners[move], load[from], load[to] = to, load[from]-1, load[to]+1
	}

	sessions := make([]string, len(owners))
	for slot, owner := range owners {
		if owner != nobody {
			sessions[slot] = members[owner].Session
		}
	}
	return sessions
}
