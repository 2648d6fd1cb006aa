package health

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/term"
)

// These are the diagnoses of lookup tables.

func tableFull(r *facts, found *findings) {
	for i, t := range r.Tables {
		if shards := r.shardsWhere(func(s *status.Shard) bool { return s.Tables[i].Full }); len(shards) > 0 {
			found.add("raise its max_held or remove it, then roll the workers; nothing is lost",
				"table %s has passed its max_held of %s, so nothing more is read in %s", t.Name, humanize.Bytes(uint64(t.MaxHeld)), shards)
		}
	}
}

func lateChanges(r *facts, found *findings) {
	for i, t := range r.Tables {
		var late uint64
		for _, s := range r.Shards {
			if recent := lapses(&s, r).LateChanges; i < len(recent) {
				late = t.Combine(late, recent[i])
			}
		}
		if late > 0 {
			found.add("those rows stay as they are; raise the table's wait above the delay of its changes",
				"table %s has lately had %s dated before a row that was made already, which may have an older version", t.Name, term.CountOf(late, "change"))
		}
	}
}

func hasFullTable(s *status.Shard) bool {
	return slices.ContainsFunc(s.Tables, func(t status.Table) bool { return t.Full })
}

// lapses returns a shard's lapses that are recent at the time of the diagnosis.
func lapses(s *status.Shard, r *facts) mark.Lapses {
	return cmp.Or(s.Mark, new(mark.Mark)).RecentLapses(r.now)
}
