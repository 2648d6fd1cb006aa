//go:build unix

package main

import (
	"math/rand/v2"
	"slices"
	"time"
)

// tour has a site for each mode that can run on any.
var tour = []site{threeServers, oneTight, leafNode, threeTight, oneServer, threeServers}

// faultsPerTour is the most faults before the modes go on to other sites.
const faultsPerTour = 100

// venue is a mode on a site, and the faults that it is to have there.
type venue struct {
	mode   mode
	site   site
	faults series
}

// venues pairs the modes with sites, differently on each tour.
func venues(modes []mode, tours int, random *rand.Rand) (all []venue) {
	free := slices.DeleteFunc(slices.Clone(modes), func(m mode) bool { return m.mirrored })
	first := random.IntN(len(tour))
	for shift := first; shift < first+tours; shift++ {
		for i := 0; i < len(tour) && len(free) > 0; i++ {
			all = append(all, venue{mode: free[(shift+i)%len(free)], site: tour[i]})
		}
		for _, m := range modes {
			if m.mirrored {
				all = append(all, venue{mode: m, site: mirror})
			}
		}
	}
	return all
}

func (v venue) allows(f fault) bool { return slices.Contains(f.sites, v.site) }

// schedule gives each fault to the least busy venue that allows it, and shares the
// records among those that have any. Some venue must allow each fault.
func schedule(all []venue, faults []fault, records int) (rounds []round) {
	for _, f := range faults {
		var best *venue
		for i, v := range all {
			if v.allows(f) && (best == nil || len(v.faults) < len(best.faults)) {
				best = &all[i]
			}
		}
		best.faults = append(best.faults, f)
	}
	var planned time.Duration
	for _, v := range all {
		if len(v.faults) > 0 {
			rounds = append(rounds, round{mode: v.mode, site: v.site, script: v.faults})
			planned += v.faults.planned()
		}
	}
	// The tight sites come first, and leave what they cannot take to the others.
	for _, tight := range []bool{true, false} {
		for i, r := range rounds {
			if r.site.tight != tight {
				continue
			}
			share := int(float64(records) * (r.script.planned().Seconds() / planned.Seconds()))
			if tight {
				share = min(share, mostRecords(r.script.planned()))
			}
			rounds[i].records = max(share, 1)
			records, planned = records-share, planned-r.script.planned()
		}
	}
	return rounds
}
