package roster

import (
	"cmp"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
)

const (
	// departureRetention is how long members keep announcing a departure.
	departureRetention = 10 * time.Minute
	maxDepartures      = 8
)

// DepartureLog remembers which members have gone, because a member's key is deleted
// when the member leaves. Every member keeps such a log and announces it with its heartbeat.
type DepartureLog struct {
	present    []Member
	departures []bucket.Departure // oldest first; replaced, never changed
}

// Recent returns the departures to announce, oldest first.
func (l *DepartureLog) Recent() []bucket.Departure { return l.departures }

// Observe updates the log from a view, given which of the view's members are alive now.
func (l *DepartureLog) Observe(v View, alive []Member, now time.Time) {
	departures := slices.Concat(l.departures, v.departures(alive))
	for _, m := range l.present {
		if _, stays := Find(v.Members, m.Session); !stays {
			departures = append(departures, bucket.Departure{ID: m.ID, Session: m.Session, At: now})
		}
	}
	l.present, l.departures = slices.Clone(alive), recentDepartures(departures, alive, now)
}

// departures returns a departure for each silent member whose key is still there, and the
// departures that any member announces. What a dead member announced counts too: otherwise
// a lone worker that keeps crashing would know only of its last crash.
func (v View) departures(alive []Member) (all []bucket.Departure) {
	for _, m := range v.Members {
		all = append(all, m.Departures...)
		if _, lives := Find(alive, m.Session); !lives {
			all = append(all, bucket.Departure{ID: m.ID, Session: m.Session, At: m.Beat, Silent: !m.Leaving, Started: cmp.Or(m.Started, m.Beat)})
		}
	}
	return all
}

// recentDepartures keeps the earliest report of each member that has not come back.
func recentDepartures(all []bucket.Departure, alive []Member, now time.Time) (kept []bucket.Departure) {
	slices.SortStableFunc(all, func(a, b bucket.Departure) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(b.Crashes, a.Crashes)) })
	for _, d := range all {
		_, back := Find(alive, d.Session)
		if !back && !slices.ContainsFunc(kept, func(k bucket.Departure) bool { return k.Session == d.Session }) {
			d.Crashes = max(d.Crashes, crashesEndingWith(d, kept))
			kept = append(kept, d)
		}
	}
	kept = slices.DeleteFunc(kept, func(d bucket.Departure) bool { return now.Sub(d.At) >= departureRetention })
	return kept[max(len(kept)-maxDepartures, 0):]
}

// crashesEndingWith returns how many crashes in a row end with departure d, or zero if d was orderly. The
// previous crash is the last departure before d's worker started. So workers that die together count as one
// crash, and an orderly departure ends the series.
func crashesEndingWith(d bucket.Departure, earlier []bucket.Departure) int {
	if !d.Silent {
		return 0
	}
	for _, e := range slices.Backward(earlier) {
		if !e.At.After(d.Started) && d.At.Sub(e.At) < departureRetention {
			return e.Crashes + 1
		}
	}
	return 1
}

// Departures returns the last members that have gone, oldest first.
func (r Roster) Departures() []bucket.Departure {
	return recentDepartures(r.view.departures(r.Members), r.Members, r.Time)
}
