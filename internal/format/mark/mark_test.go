package mark_test

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/version"
)

func at(second int) time.Time { return time.Date(2025, 1, 2, 3, 4, second, 6, time.UTC) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// released has every field of the first release, whose encoder wrote testdata/v1.json from it.
func released() *mark.Mark {
	return &mark.Mark{
		Version: 1, Epoch: 2, Owner: "OWNER", Commit: 3,
		Position:         mark.Position{Seq: 40, Done: 5, Stamp: at(1), Hash: 18446744073709551557},
		Snapshot:         mark.Snapshot{Name: "0-0000000002-0000000001", Seq: 30},
		GapsAcceptedUpTo: 7,
		Routed:           shardlog.Cursors{"a": {Seq: 11, Index: 12, Time: at(2), Missed: 13}},
		Statistics: mark.Statistics{
			Counts: mark.Counts{
				Rows: 14,
				Sources: []mark.SourceCounts{
					{In: 100, Joined: 15, Dropped: 16, Dead: byReason{1, 2, 3, 4, 5, 6, 7, 8}, Evicted: 17, Lost: 18, OversizeRows: 19}, {In: 20}, {},
				},
				Waits: byWait{0: 21, 6: 22, 20: 23}, WaitSeconds: 24.5, AckedEarly: 25,
			},
			Held: 26, HeldBytes: 27, Oldest: at(3), Clock: at(4),
		},
	}
}

func TestReleasedMark(t *testing.T) {
	stored, err := os.ReadFile("testdata/v1.json")
	must(t, err)
	m, err := mark.Decode(stored)
	must(t, err)
	same(t, "decoded", m, released())

	// The release finds each of its fields as it wrote it. There may be more.
	encoded, err := released().Encode()
	must(t, err)
	var got, want any
	must(t, errors.Join(json.Unmarshal(encoded, &got), json.Unmarshal(stored, &want)))
	if !includes(got, want) {
		t.Errorf("%s\nlacks some of\n%s", encoded, stored)
	}
}

// includes compares JSON values, but lets got have more fields and longer arrays.
func includes(got, want any) bool {
	all := true
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name := range want {
			all = all && includes(fields[name], want[name])
		}
	case []any:
		items, _ := got.([]any)
		for i := range want {
			all = all && i < len(items) && includes(items[i], want[i])
		}
	default:
		return got == want
	}
	return all
}

func TestRoundTrip(t *testing.T) {
	full := released()
	full.Version, full.Due = 2, at(5)
	for _, m := range []*mark.Mark{full, {Version: 1}} {
		data, err := m.Encode()
		must(t, err)
		got, err := mark.Decode(data)
		must(t, err)
		same(t, string(data), got, m)
	}
}

func TestWhatHealthGoesByIsStored(t *testing.T) {
	stored, err := os.ReadFile("testdata/v2-health.json")
	must(t, err)
	m, err := mark.Decode(stored)
	must(t, err)
	same(t, "decoded", m, &mark.Mark{
		Version: 2, Statistics: mark.Statistics{
			File: "0a1b2c3d", Slowest: mark.Slowest{Source: "a", Until: at(1)},
			Counts: mark.Counts{Sources: []mark.SourceCounts{{Absent: 10}}},
			Recent: mark.Recent{
				Baselines: []mark.Baseline{{Start: at(2), Sources: []mark.Fates{{In: 1, Fine: 2, Dead: 3, Unmatched: 4, Overflow: 5, Missed: 6, Unsure: 7}}}},
				Heard:     []mark.Heard{{In: 8, At: 9}},
			},
		},
	})
}

func TestBaselinesLastTwoPeriods(t *testing.T) {
	join := twoSources(t)
	m, start := mark.Blank(join), at(0).Truncate(mark.Period)
	in := func(period int) time.Time { return start.Add(time.Duration(period) * mark.Period) }
	for period := range 4 { // ten join in each, in two readings
		for _, after := range []time.Duration{time.Second, time.Minute} {
			m.BeginReading(join, in(period).Add(after))
			m.Counts.Sources[0].In += 5
			m.Counts.Sources[0].Joined += 5
		}
	}
	same(t, "baselines", len(m.Recent.Baselines), 2)
	for period, want := range map[int]uint64{3: 20, 4: 30, 5: 40} {
		same(t, "what is old", m.OldFates(join, in(period).Add(time.Minute))[0].Fine, want)
	}
}

func TestUnknownFieldIsIgnored(t *testing.T) {
	m, err := mark.Decode([]byte(`{"version":2,"not_yet_invented":[1],"seq":4,"due":"2025-01-02T03:04:05.000000006Z"}`))
	must(t, err)
	same(t, "decoded", m, &mark.Mark{Version: 2, Position: mark.Position{Seq: 4}, Statistics: mark.Statistics{Due: at(5)}})
}

func TestNewerMarkIsNotCorrupt(t *testing.T) {
	for _, data := range []string{`{"version":99}`, `{"seq":"of another type","version":99}`} {
		m, err := mark.Decode([]byte(data))
		if m != nil || !version.IsNewer(err) || errors.Is(err, mark.ErrUnreadable) ||
			!strings.HasPrefix(err.Error(), "the mark was written by a newer release of jetjoin (format 99;") {
			t.Errorf("%s: got %v, %v", data, m, err)
		}
	}
}

func TestCorruptMark(t *testing.T) {
	for _, data := range []string{
		``, `null`, `{}`, `[1]`, `{"version":-1}`, `{"version":1`, `{"version":1}}`, `{"version":1,"seq":-1}`, `{"version":1,"hash":5}`,
	} {
		if m, err := mark.Decode([]byte(data)); m != nil || !errors.Is(err, mark.ErrUnreadable) || version.IsNewer(err) {
			t.Errorf("%s: got %v, %v", data, m, err)
		}
	}
}

func TestReached(t *testing.T) {
	inOrder := []mark.Position{{}, {Done: 9}, {Seq: 1}, {Seq: 1, Done: 1}, {Seq: 2}}
	for i, p := range inOrder {
		for j, goal := range inOrder {
			goal.Hash, goal.Stamp = 1, at(1) // no part of the order
			if got := p.Reached(goal); got != (i >= j) {
				t.Errorf("%d+%d reached %d+%d: got %t", p.Seq, p.Done, goal.Seq, goal.Done, got)
			}
		}
	}
}

func TestCloneIsLeftAlone(t *testing.T) {
	m := released()
	clone := m.Clone()
	m.Seq++
	m.Counts.Waits[0]++
	m.Counts.Sources[0].Dead[0]++
	same(t, "the clone", clone, released())
}

func TestRecordsThatLoseAPickHaveNotTimedOut(t *testing.T) {
	join := twoSources(t)
	join.Sources[1].Pick = "last"
	m := mark.Blank(join)
	m.Counts.Sources[0].Dropped, m.Counts.Sources[1].Dropped = 3, 3
	same(t, "without pick", m.Fates(join)[0].Unmatched, 3)
	same(t, "with pick", m.Fates(join)[1].Unmatched, 0)
}
