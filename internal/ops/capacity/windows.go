package capacity

import (
	"math"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// These are about what a join with windows keeps for a key, for a span of time in which the key has
// records, and for each running value of such a span.
const groupMemory, sliceMemory, valueMemory = 400, 64, 32

// windowKeys returns how many keys have records within a time.
func windowKeys(join *spec.Spec, load Load, within time.Duration) float64 {
	if spec.Keyless(join) {
		return 1
	}
	return min(float64(load.Keys), load.Rate.over(within))
}

// windowStep returns the time from one window of a key to its next. For sessions, that is the least.
func windowStep(w spec.Window) time.Duration {
	const month = 30 * spec.Day
	if every := w.Every + time.Duration(w.EveryMonths)*month; every > 0 {
		return every
	}
	return w.Size + w.Gap + time.Duration(w.Months)*month
}

func windowState(join *spec.Spec, load Load) []part {
	reader, err := record.NewReader(join)
	if err != nil { // the file has been checked
		return nil
	}
	folds, open := reader.Window().Folds, behindClock(join, spec.Longest(join.Window))
	remembered, held := open, open
	if join.Timed() { // a late record needs to know of its window, and with updates revises it
		if remembered += join.Keep; join.Window.Updates > 0 {
			held = remembered
		}
	}
	steps := math.Ceil(float64(held) / float64(windowStep(join.Window)))
	slice := float64(sliceMemory + valueMemory*len(folds))
	parts := []part{
		{what: "keys that have windows", count: windowKeys(join, load, remembered), memory: groupMemory, file: fileOverhead},
		{what: "sets of running values", count: min(steps*windowKeys(join, load, held), load.Rate.over(held)), memory: slice, file: slice},
	}
	if slices.ContainsFunc(folds, func(f *record.Fold) bool { return f.Grows() && !f.KeepsTies() }) {
		parts = append(parts, recordsPart("records, if windows hold each of them for "+spec.DurationText(held), load.Rate.over(held), load))
	}
	return parts
}

// windowRowRate is [rowRate] for a join with windows.
func windowRowRate(join *spec.Spec, load Load) (_ Rate, assumption string) {
	w := join.Window
	windows, keys := float64(spec.WindowsOfRecord(w)), windowKeys(join, load, spec.Longest(w))
	rate, assumption := keys/windowStep(w).Seconds(), "each key and window gives one row"
	if w.Gap > 0 {
		assumption = "each key's sessions are as short and as many as the rate and the gap allow"
	} else if w.Updates > 0 {
		rate += windows * min(float64(load.Rate), keys/w.Updates.Seconds())
		assumption += ", and one more in each " + spec.DurationText(w.Updates) + " in which it changes"
	}
	return Rate(rate), assumption
}
