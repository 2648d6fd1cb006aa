package health

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// stallTime is how long work may stand still, as for a takeover or a large snapshot.
const stallTime = time.Minute

func loadStalled(r *facts, found *findings) {
	if slices.ContainsFunc(r.Problems, func(p status.Problem) bool { return p.Kind != crashLoopKind }) {
		return // the join is blocked already, and that is the cause
	}
	for _, t := range r.Tables {
		if !t.Loading {
			continue
		}
		if still := r.now.Sub(r.loadMoved()); still > stallTime {
			found.add("read the workers' logs, and see whether they run out of memory; it goes on by itself once that is mended",
				"the load of table %s has made no progress for %s, and no record is joined until it is over", t.Name, spec.DurationText(still.Truncate(time.Second)))
		}
	}
}

// loadMoved returns when any shard last got further with a load.
func (r *facts) loadMoved() time.Time {
	var times []time.Time
	for _, s := range r.Shards {
		times = append(times, s.Created, s.Mark.Recent.Loaded)
	}
	if !slices.ContainsFunc(r.Shards, func(s status.Shard) bool { return slices.ContainsFunc(s.Tables, isLoading) }) { // the router has begun a new load, which no shard has come to
		for _, s := range r.Shards {
			times = append(times, s.Appended)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func isLoading(t status.Table) bool { return t.Loading }
