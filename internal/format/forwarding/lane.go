package forwarding

import (
	"strconv"

	"github.com/jetjoin/jetjoin/internal/names"
)

// MostLanes is how many workers can share the forwarding of a join's rows. It is stored: do not change it.
const MostLanes = 4

// Lane is a fixed share of a join's shards, whose messages on one route have a forwarder and a [Progress] of their
// own. A shard that the join gains by growing is in its parent's lane, so a key never changes its lane.
//
// A Lane with nothing but its Route has every shard.
type Lane struct {
	Route
	Number int

	original int // the number of shards that the join was created with, or zero if this is the only lane
}

// Lanes returns the route's lanes. Dead letters are few, and have only one.
func (r Route) Lanes(topology names.Topology) []Lane {
	original := topology.Original()
	if r == Letters || original == 1 {
		return []Lane{{Route: r}}
	}
	lanes := make([]Lane, min(original, MostLanes))
	for n := range lanes {
		lanes[n] = Lane{r, n, original}
	}
	return lanes
}

// IsOnly reports whether the lane has every shard.
func (l Lane) IsOnly() bool { return l.original == 0 }

// Has reports whether a shard is in the lane.
func (l Lane) Has(shard int) bool { return l.IsOnly() || shard%l.original%MostLanes == l.Number }

// Shards returns the lane's shards, given how many the join has.
func (l Lane) Shards(count int) (shards []int) {
	for shard := range count {
		if l.Has(shard) {
			shards = append(shards, shard)
		}
	}
	return shards
}

// Job names the job of the lane's forwarder. The first lane has the name of version 2's only forwarder, so
// that the two never run at once.
func (l Lane) Job() string {
	job := pick(l.Route, names.ForwarderJob, names.DeadForwarderJob)
	if l.Number > 0 {
		job += "-" + strconv.Itoa(l.Number)
	}
	return job
}

// Key is the key of the lane's progress in the join's bucket.
func (l Lane) Key() string { return names.ProgressKey(l.Job()) }
