package report_test

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/record"
)

type (
	byReason = [len(mark.Reasons)]uint64
	byWait   = [len(mark.WaitBounds) + 1]uint64
)

// tallied is a core whose outcomes are counted in a mark.
type tallied struct {
	*match.Join
	mark *mark.Mark
}

func newTallied(t *testing.T, settings string) tallied {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: id\n" + settings))
	must(t, err)
	m := mark.Blank(join)
	core, err := match.New(join, 0, func(o *operator.Outcome) bool {
		report.Tally(&m.Counts, o)
		return true
	})
	must(t, err)
	return tallied{core, m}
}

func (c tallied) add(after time.Duration, source, data string) {
	c.Tick(at(0).Add(after))
	c.Add(&record.Record{Source: source, Stored: at(0).Add(after), Data: []byte(data)})
}

func TestTallyFates(t *testing.T) {
	c := newTallied(t, "timeout: 10s\nretries: 0\nsources: {a: , b: {optional: true, unmatched: drop}}")
	c.add(0, "a", `{"id":1}`)
	c.add(0, "a", `{"id":1}`) // a duplicate
	c.add(0, "a", `{"id":2}`) // a row without b, which is no wait
	c.add(0, "b", `{"id":3}`) // dropped
	c.add(0, "b", `{}`)
	c.add(0, "unknown", `{"id":1}`)
	c.add(2*time.Second, "b", `{"id":1}`)
	c.End()
	same(t, "counts", c.mark.Counts, mark.Counts{
		Rows: 2, Waits: byWait{7: 1}, WaitSeconds: 2,
		Sources: []mark.SourceCounts{{Joined: 2, Dead: byReason{1: 1}}, {Joined: 1, Dropped: 1, Dead: byReason{3: 1}, Absent: 1}, {Dead: byReason{4: 1}}},
	})
}

func TestRecordInTwoRowsJoinsOnce(t *testing.T) {
	c := newTallied(t, "match: all\nsources: {a: , b: }")
	c.add(0, "a", `{"id":1}`)
	c.add(time.Second, "b", `{"id":1}`)
	c.add(2*time.Second, "b", `{"id":1}`)
	same(t, "counts", c.mark.Counts, mark.Counts{
		Rows: 2, Waits: byWait{6: 1, 7: 1}, WaitSeconds: 3, Sources: []mark.SourceCounts{{Joined: 1}, {Joined: 2}, {}},
	})
}

func TestOverflowAfterJoiningIsEviction(t *testing.T) {
	counts := mark.Counts{Sources: make([]mark.SourceCounts, 2)}
	for _, settled := range []bool{true, true, false} {
		report.Tally(&counts, &operator.Outcome{Kind: operator.Dead, Reason: record.Overflow, Members: []operator.Member{{Settled: settled}}})
	}
	same(t, "counts", counts.Sources[0], mark.SourceCounts{Dead: byReason{6: 3}, Evicted: 1})
}

func TestWaitsIncludeTheirBound(t *testing.T) {
	const week = 168 * time.Hour
	for wait, want := range map[time.Duration]byWait{0: {0: 1}, time.Millisecond: {0: 1}, time.Millisecond + 1: {1: 1}, week: {19: 1}, week + 1: {20: 1}} {
		c := newTallied(t, "timeout: 200h\nretries: 0\nsources: {a: , b: }")
		c.add(0, "a", `{"id":1}`)
		c.add(wait, "b", `{"id":1}`)
		same(t, wait.String(), c.mark.Counts.Waits, want)
	}
}

func TestDescribe(t *testing.T) {
	c := newTallied(t, "timeout: 10s\nretries: 0\nsources: {a: , b: }")
	c.add(time.Second, "a", `{"id":1}`)
	c.add(2*time.Second, "a", `{"id":2}`)
	m := c.mark
	report.Describe(&m.Statistics, c.Join)
	same(t, "held, oldest, clock, due", []any{m.Held, m.HeldBytes > 0, m.Oldest, m.Clock, m.Due.Round(time.Second)},
		[]any{2, true, at(1), at(2), at(11).Round(time.Second)})
	c.Tick(at(30))
	report.Describe(&m.Statistics, c.Join)
	same(t, "with nothing held", []any{m.Held, m.Oldest, m.Clock, m.Due}, []any{0, time.Time{}, at(30), time.Time{}})
}
