package fleet

import (
	"cmp"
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
	departures := slices.Concat(w.departures, v.departures(alive))
	for _, m := range w.present {
		if _, stays := find(v.members, m.Session); !stays {
			departures = append(departures, bucket.Departure{ID: m.ID, Session: m.Session, At: now})
		}
	}
	w.present, w.departures = slices.Clone(alive), recentDepartures(departures, alive, now)
}

// departures returns those of the silent members, whose key is still there, and those that
// any member tells of. The dead tell too, or a lone worker would never learn of more than one.
func (v view) departures(alive []Member) (all []bucket.Departure) {
	for _, m := range v.members {
		all = append(all, m.Departures...)
		if _, lives := find(alive, m.Session); !lives {
			all = append(all, bucket.Departure{ID: m.ID, Session: m.Session, At: m.beat, Silent: !m.Leaving, Started: cmp.Or(m.Started, m.beat)})
		}
	}
	return all
}

// recentDepartures keeps the earliest word of each member that has not come back.
func recentDepartures(all []bucket.Departure, alive []Member, now time.Time) (kept []bucket.Departure) {
	slices.SortStableFunc(all, func(a, b bucket.Departure) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(b.Crashes, a.Crashes)) })
	for _, d := range all {
		_, back := find(alive, d.Session)
		if !back && !slices.ContainsFunc(kept, func(k bucket.Departure) bool { return k.Session == d.Session }) {
			d.Crashes = max(d.Crashes, crashesEndingWith(d, kept))
			kept = append(kept, d)
		}
	}
	kept = slices.DeleteFunc(kept, func(d bucket.Departure) bool { return now.Sub(d.At) >= MemoryTime })
	return kept[max(len(kept)-mostDepartures, 0):]
}

// crashesEndingWith goes by the last member that had gone when d's started. So members that
// die together count once, and an orderly departure ends the row.
func crashesEndingWith(d bucket.Departure, earlier []bucket.Departure) int {
	if !d.Silent {
		return 0
	}
	for _, e := range slices.Backward(earlier) {
		if !e.At.After(d.Started) && d.At.Sub(e.At) < MemoryTime {
			return e.Crashes + 1
		}
	}
	return 1
}

// Departures returns the last members that have gone, oldest first.
func (r Roster) Departures() []bucket.Departure {
	return recentDepartures(r.view.departures(r.Members), r.Members, r.Time)
}
