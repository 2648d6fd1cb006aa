package router

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/store"
)

func TestMirrorIsCompleteOnlyUpToAConfirmedHeartbeat(t *testing.T) {
	t.Parallel()
	at := func(seconds float64) time.Time { return time.Unix(1000, int64(seconds*1e9)) }
	var c mirrorClock
	c.copied(1, at(0))
	for _, step := range []struct {
		what     string
		heard    float64
		lag      uint64
		complete float64
	}{
		{"a first hearing", 1, 0, 0},
		{"the same one", 1.001, 0, 0},
		{"a heartbeat", 2, 0, 1},
		{"the link is back", 20, 0, 1},
		{"and was lost before a message crossed", 40, 0, 1},
		{"the backlog shows", 41, 7, 1},
		{"and lasts", 42, 7, 1},
		{"it is gone", 43, 0, 1},
		{"a heartbeat", 44, 0, 43},
	} {
		if c.hear(&store.Upstream{Heard: at(step.heard), Lag: step.lag}); !c.complete.Equal(at(step.complete)) {
			t.Errorf("%s: complete up to %v, want %v", step.what, c.complete.Sub(at(0)), step.complete)
		}
	}
}
