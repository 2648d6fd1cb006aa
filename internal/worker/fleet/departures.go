package fleet

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
)

const (
	// MemoryTime is how long members tell of one that has gone.
	MemoryTime     = 10 * time.Minute
	mostDepartures = 8
)

// witness remembers who has gone, since a member that is gone leaves nothing behind.
type witness struct {
	present    []Member
	departures []bucket.Departure // oldest first; replaced, never changed
}

// observe takes a view, and those in it that are alive at a time.
func (w *witness) observe(v view, alive []Member, now time.Time) {
	departures := slices.Concat(w.departures, v.silent(alive))
	for _, m := range w.present {
		if _, stays := find(v.members, m.Session); !stays {
			departures = append(departures, bucket.Departure{ID: m.ID, Session: m.Session, At: now})
		}
	}
	w.present, w.departures = slices.Clone(alive), recentDepartures(departures, alive, now)
}

// silent returns the departures of the members whose key is still there.
func (v view) silent(alive []Member) (departures []bucket.Departure) {
	for _, m := range v.members {
		if _, lives := find(alive, m.Session); !lives {
			departures = append(departures, bucket.Departure{ID: m.ID, Session: m.Session, At: m.beat, Silent: !m.Leaving})
		}
	}
	return departures
}

// recentDepartures keeps the earliest word of each member that has not come back.
func recentDepartures(all []bucket.Departure, alive []Member, now time.Time) (kept []bucket.Departure) {
	slices.SortStableFunc(all, func(a, b bucket.Departure) int { return a.At.Compare(b.At) })
	for _, d := range all {
		_, back := find(alive, d.Session)
		known := slices.ContainsFunc(kept, func(k bucket.Departure) bool { return k.Session == d.Session })
		if !back && !known && now.Sub(d.At) < MemoryTime {
			kept = append(kept, d)
		}
	}
	return kept[max(len(kept)-mostDepartures, 0):]
}

// Departures returns the last members that have gone, oldest first.
func (r Roster) Departures() []bucket.Departure {
	all := r.view.silent(r.Members)
	for _, m := range r.Members {
		all = append(all, m.Departures...)
	}
	return recentDepartures(all, r.Members, r.Time)
}
