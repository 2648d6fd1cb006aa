package health

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/spec"
)

const (
	crashLoopKind = "crash_loop"
	// loopCrashes is how many crashes in a row make a loop.
	loopCrashes = 3
)

// crashLoop reports workers that keep dying. The problem stands until the current workers have run
// clearly longer than the last worker that died.
func crashLoop(r *facts, found *findings) {
	if len(r.Departures) == 0 || r.Blocked != "" { // in a full store, living workers fall silent too
		return
	}
	last := r.Departures[len(r.Departures)-1]
	since := last.At
	for _, m := range r.Members {
		if m.Started.After(since) {
			since = m.Started
		}
	}
	proven := len(r.Members) > 0 && r.now.Sub(since) > max(time.Minute, 2*last.Lived)
	if last.Crashes >= loopCrashes && !proven {
		found.add("find out what ends them: if they run out of memory, give them more, or set --memory to what they really have",
			"workers have died %d times in a row without handing over, last %s, %s after it started",
			last.Crashes, last.ID, spec.DurationText(last.Lived.Round(time.Second)))
	}
}
