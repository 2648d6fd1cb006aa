package service

import (
	"testing"
	"time"
)

func TestEffortKeepsToItsShare(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		took  time.Duration
		bytes int
	}{"slow answers": {5 * time.Millisecond, 10}, "large answers": {time.Microsecond, 500_000}} {
		var e effort
		start, allowed := time.Now(), 0
		for now := start; now.Sub(start) < 10*time.Second; now = now.Add(time.Millisecond) {
			if e.allows(now) {
				allowed++
				e.spend(now, c.took, c.bytes)
			}
		}
		if want := 220; allowed != want { // at 5 ms each, a tenth of the time and what was saved
			t.Errorf("%s: %d were allowed, want %d", name, allowed, want)
		}
	}
}
