package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// copiesDiffer compares each shard's copy of a table with the copy that changed last.
// Shards are at different places in time, so two copies are compared only over a span
// in which neither changed.
func copiesDiffer(r *facts, found *findings) {
	for i, t := range r.Tables {
		latest := slices.MaxFunc(r.Shards, func(a, b status.Shard) int { return a.Tables[i].Changed.Compare(b.Tables[i].Changed) })
		reference := copiesOf(&latest, t.Name, r.now)
		if shards := r.shardsWhere(func(s *status.Shard) bool {
			return s.File == latest.File && differ(reference, copiesOf(s, t.Name, r.now))
		}); len(shards) > 0 {
			found.add("make its producer send each change to every shard, or use pkg/feed; then publish the table's current records and its deletes again",
				"the copies of table %s differ: shard %d does not hold the same records as %s", t.Name, latest.Shard, shards)
		}
	}
}

// copiesOf returns what the shard's copy of a table is known to have held lately, the latest first.
func copiesOf(s *status.Shard, table string, now time.Time) (known []tablestats.Copy) {
	readUpTo := s.Mark.Stamp
	if s.Backlog == 0 {
		readUpTo = now
	}
	for _, c := range s.Mark.Recent.Copies[table] {
		if c.To = cmp.Or(c.To, readUpTo); now.Sub(c.To) < 2*mark.Period {
			known = append(known, c)
		}
	}
	return known
}

// differ reports whether two copies of a table had different checksums during the latest span in
// which neither copy changed.
func differ(one, other []tablestats.Copy) bool {
	for _, a := range one {
		for _, b := range other {
			from, to := slices.MaxFunc([]time.Time{a.From, b.From}, time.Time.Compare), slices.MinFunc([]time.Time{a.To, b.To}, time.Time.Compare)
			if to.Sub(from) >= operator.CopyPause {
				return a.Sum != b.Sum
			}
		}
	}
	return false
}
