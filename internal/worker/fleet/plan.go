package fleet

import "slices"

// plan returns the member that should own each shard, or "" where none may.
// Every member works it out for itself, so it depends on nothing but the view.
//
// Shards stay where they are, except for as few as even out the counts.
func plan(members []Member, holders []string) []string {
	load := map[string]int{}
	// idlest returns the least loaded member that may own a shard.
	idlest := func(shard int) (best string) {
		for _, m := range members {
			if m.mayOwn(shard) && (best == "" || load[m.Session] < load[best]) {
				best = m.Session
			}
		}
		return best
	}

	owners := make([]string, len(holders))
	for shard, holder := range holders {
		if slices.ContainsFunc(members, func(m Member) bool { return m.Session == holder && m.mayOwn(shard) }) {
			owners[shard] = holder
			load[holder]++
		}
	}
	for shard := range owners {
		if owners[shard] == "" {
			owners[shard] = idlest(shard)
			load[owners[shard]]++
		}
	}
	for {
		move, widest := -1, 1
		for shard, owner := range slices.Backward(owners) {
			if gap := load[owner] - load[idlest(shard)]; gap > widest {
				move, widest = shard, gap
			}
		}
		if move < 0 {
			return owners
		}
		from, to := owners[move], idlest(move)
		owners[move], load[from], load[to] = to, load[from]-1, load[to]+1
	}
}
