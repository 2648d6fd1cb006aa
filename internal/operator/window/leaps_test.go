package window_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// counts has the default lateness of 5s and idle of 1m.
const counts = "sources: {a: {time: at, dedupe: id}}\nkey: k\ncompute: {n: len(a)}\nselect: [n]\nwindow: "

const dayAhead = `{"k":8,"id":1,"at":"2024-03-05T10:00:30Z"}`

func TestOneOldRecordDatedADayAheadClosesNoWindow(t *testing.T) {
	t.Parallel()
	for _, window := range []string{"1h", "1d", "{gap: 5m}"} {
		for place := range 3 {
			s := start(t, cold.None, counts+window)
			for i, clock := range []string{"10:00:00", "10:00:00", "10:00:02", "10:00:03"} {
				if i == place {
					s.add("a", dayAhead, dayAhead)
					s.expect("repeated")
					s.restart()
				}
				s.wait(time.Second)
				s.add("a", at(clock, 1))
			}
			s.wait(2 * time.Minute)
			s.expect()
			if now := s.Summary().Clock; now.Day() != 4 {
				t.Errorf("%s, with the stray record at place %d: the clock is at %v", window, place, now)
			}
			s.End()
			s.expect(`{"n":4}`, `{"n":1}`)
		}
	}
}

func TestALeapCountsOnceItIsConfirmed(t *testing.T) {
	t.Parallel()
	for name, confirm := range map[string]func(*shard){
		"by the next record": func(s *shard) { s.add("a", at("11:30:00", 1)) },
		"by a pause": func(s *shard) {
			if next, _ := s.NextTick(); !next.Equal(s.now.Add(5 * time.Second)) {
				s.t.Errorf("the next tick is at %v", next)
			}
			s.wait(5 * time.Second)
		},
		"by a longer pause after an older record": func(s *shard) {
			s.add("a", `{"k":7,"at":"T10:00:00Z"}`)
			s.wait(29 * time.Second)
			s.expect()
			s.wait(time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, cold.None, counts+"1h")
			s.add("a", at("10:00:00", 1), at("11:30:00", 1))
			s.restart()
			s.expect()
			confirm(s)
			s.expect(`{"n":…`)
		})
	}
}

func TestARecordThatKeepsPaceClosesAWindowAtOnce(t *testing.T) {
	t.Parallel()
	s := start(t, cold.None, counts+"1m")
	s.add("a", at("10:00:40", 1))
	s.wait(30 * time.Second)
	s.add("a", at("10:01:10", 1))
	s.expect(`{"n":1}`)
}

func TestAShorterIdleWhileTheFirstRecordWaits(t *testing.T) {
	t.Parallel()
	s := start(t, cold.None, counts+"1m")
	s.add("a", at("10:00:00", 1))
	s.wait(4 * time.Second)
	must(t, s.Reconfigure(parse(t, counts+"1m\nidle: 1s")))
	s.wait(time.Second)
	s.expect()
	s.wait(2 * time.Minute)
	s.expect(`{"n":1}`)
}

func TestASessionThatNeverEndsKeepsNoOtherKeyInMemory(t *testing.T) {
	t.Parallel()
	s := start(t, cold.None, totals+"window: {gap: 5s}\nkeep: 1h\nidle: 1d")
	ten := time.Date(2024, 3, 4, 10, 0, 0, 0, time.UTC)
	for n := range 2000 {
		at := ten.Add(time.Duration(n) * time.Second).Format(time.RFC3339)
		s.add("a", fmt.Sprintf(`{"k":"steady","at":%q}`, at), fmt.Sprintf(`{"k":%d,"at":%q}`, n, at))
		s.wait(10 * time.Minute)
		s.Stats()
	}
	if rows := strings.Count(fmt.Sprint(s.take()), `"start"`); rows != 1995 || s.Alarms() > 200 {
		t.Errorf("after %d rows, the timers still refer to %d groups", rows, s.Alarms())
	}
}
