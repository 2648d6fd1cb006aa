package copyclock

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/store/source"
)

func TestMirrorIsCompleteOnlyUpToAConfirmedHeartbeat(t *testing.T) {
	t.Parallel()
	at := func(seconds float64) time.Time { return time.Unix(1000, int64(seconds*1e9)) }
	var c Mirror
	c.Copied(1, at(0))
	for _, step := range []struct {
		what     string
		heard    float64
		lag      uint64
		complete float64
	}{
		{"a first hearing", 1, 0, 0},
		{"the same one", 1.001, 0, 0},
		{"a heartbeat", 2, 0, 0},
		{"a second", 3, 0, 0},
		{"a third", 4, 0, 1},
		{"the link is back", 20, 0, 1},
		{"and was lost before a message crossed", 40, 0, 1},
		{"the backlog shows", 41, 7, 1},
		{"and lasts", 42, 7, 1},
		{"it is gone", 43, 0, 1},
		{"a heartbeat", 44, 0, 1},
		{"a second", 45, 0, 1},
		{"a third", 46, 0, 43},
		{"a fourth", 47, 0, 44},
	} {
		if c.hear(&source.Upstream{Heard: at(step.heard), Lag: step.lag}); !c.complete.Equal(at(step.complete)) {
			t.Errorf("%s: complete up to %v, want %v", step.what, c.complete.Sub(at(0)), step.complete)
		}
	}
}

func TestLinkThatIsCutJustAfterAStallProvesNothing(t *testing.T) {
	t.Parallel()
	stalled := time.Unix(1000, 0)
	var mirror Mirror
	var sourced Sourcing
	hear := func(second int) {
		origin := source.Upstream{Heard: stalled.Add(time.Duration(second) * time.Second)}
		mirror.hear(&origin)
		extent := source.Extent{Sources: []source.Upstream{origin}}
		extent.Now = origin.Heard
		sourced.Observe(&extent, time.Time{})
	}
	for second := -5; second <= 0; second++ {
		hear(second)
	}
	hear(5) // a message that the stall has held up, after which the link is cut
	hear(7) // the link is back, and a message shows the server that it has missed others
	hear(9) // the server has made a new consumer
	if mirror.complete.After(stalled) || sourced.complete.After(stalled) {
		t.Errorf("the mirror is complete until %v after the stall began, and the sourcing stream until %v",
			mirror.complete.Sub(stalled), sourced.complete.Sub(stalled))
	}
}
