package clock_test

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/version"
)

const second = int64(time.Second)

// newClock returns a clock for two sources with event time, at the log time of 1000 seconds.
func newClock(t *testing.T) *clock.Clock {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\nkey: id\nidle: 10s\nlateness: 1s\nsources: {a: {time: t}, b: {time: t}}"))
	if err != nil {
		t.Fatal(err)
	}
	c := clock.New(join, version.Newest)
	c.Pass(1000 * second)
	return c
}

func wantNow(t *testing.T, c *clock.Clock, seconds int64) {
	t.Helper()
	if c.Now != seconds*second {
		t.Errorf("the clock is at %v, want %ds", time.Duration(c.Now), seconds)
	}
}

func TestClockFollowsTheSlowestSourceUntilItFallsSilent(t *testing.T) {
	c := newClock(t)
	c.Observe(1, 100*second, 0)
	c.Pass(1005 * second)
	c.Observe(0, 200*second, 0)
	wantNow(t, c, 99)
	if got := c.Slowest(); got.Source != "b" || got.Until.Unix() != 1010 {
		t.Errorf("the slowest is %+v, want b until 1010s", got)
	}
	c.Pass(1010 * second)
	wantNow(t, c, 199)
	c.Pass(1018 * second) // three seconds after the last source fell silent
	wantNow(t, c, 202)
}

func TestLimitHoldsTheClockBackUntilItIsLifted(t *testing.T) {
	c := newClock(t)
	c.SetLimits(map[string]int64{"a": 50 * second})
	c.Observe(0, 100*second, 0)
	c.Observe(1, 100*second, 0)
	wantNow(t, c, 49)

	restored := newClock(t)
	restored.Restore(c.State)
	restored.SetLimits(nil)
	wantNow(t, restored, 99)
}

func TestOnlyFilesMayBeDatedAfterTheirArrival(t *testing.T) {
	for want, arrivals := range map[int64]clock.Arrivals{999: clock.FromLog(), 8999: clock.FromFiles(time.Now(), false)} {
		old, c := newClock(t), newClock(t)
		old.Use(arrivals)
		c.TakeOver(old)
		c.Observe(0, 9000*second, 0)
		c.Observe(1, 9000*second, 0)
		wantNow(t, c, want)
		if refused := c.TooFarAhead(9000*second, 0); refused != (arrivals == clock.FromLog()) {
			t.Errorf("%+v: refused is %t", arrivals, refused)
		}
	}
}
