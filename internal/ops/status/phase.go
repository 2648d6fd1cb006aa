package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Phase is work that must end before a join runs as usual. It is no problem, but "ok" alone would
// hide it.
type Phase struct {
	// Name is one word, such as "loading".
	Name   string `json:"name"`
	Detail string `json:"detail"`
	// Percent says how far the work has come, if that can be told.
	Percent *int `json:"percent,omitempty"`
}

// String returns the name, and how far the work has come: "loading 40%".
func (p *Phase) String() string {
	if p.Percent == nil {
		return p.Name
	}
	return fmt.Sprintf("%s %d%%", p.Name, *p.Percent)
}

func (r *Report) phase(s *store.Store) *Phase {
	if r.Growth.UnderWay() {
		return r.Growth.phase()
	}
	for i, t := range r.Tables {
		if t.Loading {
			percent := r.percentLoaded(t.Name, s.Origins[len(s.Spec.Sources)+i])
			return &Phase{"loading", fmt.Sprintf("table %s has %s so far, and no row is made until it is whole", t.Name, term.CountOf(t.Keys, "key")), &percent}
		}
	}
	// What blocks a join is mostly known only to a worker that has tried.
	if r.TotalBacklog > 0 && len(r.Members) > 0 && !r.hasSettledWorker() {
		return &Phase{Name: "starting", Detail: "the workers have only just started on the backlog, so a problem may not show yet"}
	}
	return nil
}

// percentLoaded returns how far a table's load has come in the shard that is furthest behind.
func (r *Report) percentLoaded(table string, origin bucket.Origin) int {
	var percents []int
	for _, shard := range r.Shards {
		if routed := shard.Mark.Routed; routed.Loading(table, origin.Start, origin.Last) {
			percents = append(percents, percentRead(routed, table, origin.Start))
		}
	}
	if len(percents) == 0 { // the router has begun a load, which no shard has come to
		return 0
	}
	return slices.Min(percents)
}

// percentRead returns the share of a load's sequences that lie before a shard's cursors.
func percentRead(cursors shardlog.Cursors, table string, start uint64) int {
	var read, all uint64
	for c := range cursors.Of(table) {
		first := start
		if first > c.Seq { // the stream has been made anew
			first = 0
		}
		end := max(c.Loaded+1, first)
		read, all = read+min(c.Seq, end)-first, all+end-first
	}
	return int(100 * read / max(all, 1))
}

// hasSettled reports whether a worker has run for long enough to have tried its jobs, and to have
// announced what blocks them. A worker announces its start with its second heartbeat.
func hasSettled(started, now time.Time) bool {
	const settlingTime = 5 * time.Second
	return !started.IsZero() && now.Sub(started) > settlingTime
}

func (r *Report) hasSettledWorker() bool {
	return slices.ContainsFunc(r.Members, func(m Member) bool { return hasSettled(m.Started, r.Time) })
}
