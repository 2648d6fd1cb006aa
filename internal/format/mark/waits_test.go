package mark_test

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
)

func TestRecentWaitsBeginAtAChangeOfSettings(t *testing.T) {
	join, now := twoSources(t), at(0).Truncate(mark.Period)
	m := mark.Blank(join)
	read := func(file string, joined, timedOut uint64) {
		m.File, now = file, now.Add(time.Second)
		m.BeginReading(join, now)
		c := &m.Counts.Sources[0]
		c.In, c.Joined, c.Dead[0], c.Absent = c.In+joined+timedOut, c.Joined+joined, c.Dead[0]+timedOut, c.Absent+1
		m.Counts.Rows += joined + 1
	}
	read("short", 1, 9)
	same(t, "at first", m.RecentWaits(join, now)[0], mark.WaitEnds{Settled: 10, TimedOut: 9, Rows: 2, Absent: 1})
	for _, file := range []string{"long", "short", "long", "long"} {
		read(file, 4, 1)
	}
	same(t, "since the last change", m.RecentWaits(join, now)[0], mark.WaitEnds{Settled: 10, TimedOut: 2, Rows: 10, Absent: 2})
	same(t, "baselines", len(m.Recent.Baselines), 2)
	same(t, "what health takes for old", m.OldFates(join, now)[0], mark.Fates{})
	same(t, "sources with recent waits, later", len(m.RecentWaits(join, now.Add(2*mark.Period))), 0)
}
