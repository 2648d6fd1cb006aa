package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// window is the times at which a partner would have matched, both included.
type window struct{ opens, closes time.Time }

// distance is how far outside the window a time is.
func (w window) distance(t time.Time) time.Duration {
	return max(w.opens.Sub(t), t.Sub(w.closes), 0)
}

// window returns the times at which a record of source would have matched r. ok is false if there
// is no such window, as between two sources of which neither is the first source.
func (h *searchedShard) window(r *finding, source string) (w window, ok bool) {
	own, other, t := h.join.SourceIndex(r.source), h.join.SourceIndex(source), r.time()
	switch sources := h.join.Sources; {
	case own < 0 || other < 0:
		return w, false
	case h.join.Match == spec.MatchOne:
		opened, wait := cmp.Or(r.replayed.opened, t), h.join.Wait(own)
		if r.replayed.fate == operator.Row { // a group that lacks only optional sources does not retry
			return window{opened.Add(-wait), opened.Add(h.join.Timeout)}, true
		}
		return window{opened.Add(-wait), opened.Add(wait)}, true
	case own == 0:
		return window{t.Add(-sources[other].Before), t.Add(sources[other].After)}, true
	case other == 0:
		return window{t.Add(-sources[own].After), t.Add(sources[own].Before)}, true
	default:
		return w, false
	}
}

func (r *finding) filtered() bool { return r.unrouted != nil || r.replayed.fate == operator.Filtered }

// cause says why r was not matched by the nearest record of source. It returns "" if that source
// has no record, or if the reason cannot be told.
func (h *searchedShard) cause(r *finding, source string, all []*finding) string {
	w, ok := h.window(r, source)
	// A record that was retried after r arrived says nothing about why r missed it.
	candidates := slices.DeleteFunc(slices.Clone(all), func(p *finding) bool {
		return p.source != source || p.retried && p.arrived().After(r.arrived())
	})
	filtered := slices.ContainsFunc(candidates, (*finding).filtered)
	candidates = slices.DeleteFunc(candidates, func(p *finding) bool { return p.filtered() || p.replayed.fate == operator.Repeated })
	switch {
	case len(candidates) == 0 && filtered:
		return source + " has this key, but was filtered"
	case !ok || len(candidates) == 0:
		return ""
	}
	p := slices.MinFunc(candidates, func(a, b *finding) int { return cmp.Compare(w.distance(a.time()), w.distance(b.time())) })

	came, by := source+" arrived", length(w.distance(p.time()))
	if h.join.Timed() {
		came = source + " is dated"
	}
	single := h.join.Match == spec.MatchOne
	switch {
	case p.letter != nil && p.letter.Reason == record.Invalid:
		return source + " has this key, but is dead (invalid)"
	case p.time().After(w.closes) && single:
		return fmt.Sprintf("%s %s after the last timeout", came, by)
	case p.time().After(w.closes):
		return fmt.Sprintf("%s %s after the window closed", came, by)
	case single && p.replayed.fate == operator.Row && len(p.replayed.missing) == 0:
		return fmt.Sprintf("%s %s joined another record, and match: one uses each only once", source, position(p.Position))
	case p.time().Before(w.opens) && single:
		return fmt.Sprintf("the wait of %s had ended %s before this record", source, by)
	case p.time().Before(w.opens):
		return fmt.Sprintf("%s %s before the window opened", came, by)
	case p.letter != nil && p.letter.Reason != record.TimedOut && p.letter.Reason != record.Late:
		return fmt.Sprintf("%s in time, but is dead (%s)", came, p.letter.Reason)
	case h.join.Timed() && p.arrived().After(r.arrived()):
		return came + " in time, but arrived when the shard's clock had closed the window: a longer lateness or idle would have kept it open"
	default:
		return ""
	}
}
