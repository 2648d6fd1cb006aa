package window_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/record"
)

const totals = `
sources: {a: {time: at}}
key: k
lateness: 0s
`

const sums = totals + `window: 1m
compute:
  n: len(a)
  total: sum(a, .v)
`

func at(clock string, v any) string { return fmt.Sprintf(`{"k":7,"at":"T%sZ","v":%v}`, clock, v) }

func TestARowHasTheKeyTheTimesAndExactSums(t *testing.T) {
	hotAndCold(t, sums, func(s *shard) {
		s.add("a", at("10:00:00", 0.1), at("10:00:59.999", `"0.2"`), at("10:00:30", "9223372036854775807"), at("10:00:30", "null"))
		s.expect()
		s.add("a", at("10:01:00", 1))
		s.expect(`{"k":7,"start":"T10:00:00Z","end":"T10:01:00Z","n":4,"total":9223372036854775807.3}`)
	})
}

func TestAValueThatCannotBeAddedLeavesOutItsRecordAlone(t *testing.T) {
	hotAndCold(t, totals+"window: {size: 2m, every: 1m}\ncompute:\n  n: len(a)\n  total: sum(a, .v)\n  top: max(a, .w)\nselect: [n, total, top]", func(s *shard) {
		s.add("a", `{"k":7,"at":"T10:00:00Z","v":1,"w":5}`, at("10:00:01", `"many"`), at("10:00:02", "1e999"), at("10:00:02", "1e-250"), at("10:00:02", "1e250"))
		s.expect(`dead invalid: compute.total cannot be evaluated: in sum(a, .v), "many" is not a number`, "dead invalid…", "dead invalid…")
		s.add("a", at("10:00:02", "-1e-250"), `{"k":7,"at":"T10:01:00Z","v":2,"w":"NA"}`)
		s.expect(`{"n":3,"total":1,"top":5}`, `dead invalid: compute.top cannot be evaluated: in max(a, .w), "NA" and 5 have no order…`)
		s.End()
		s.expect(`{"n":3,"total":1,"top":5}`)
	})
}

func TestOneRecordDatedFarAheadClosesNoWindow(t *testing.T) {
	hotAndCold(t, sums+"select: [n]", func(s *shard) {
		s.add("a", at("10:00:00", 1), `{"k":8,"at":"2029-01-01T00:00:00Z"}`, at("10:00:01", 1), `{"k":8,"at":"2099-01-01T00:00:00Z"}`)
		s.expect("dead invalid: the record is dated 2099…")
		s.add("a", `{"k":8,"at":"2028-01-01T00:00:00Z"}`)
		s.restart()
		s.expect()
		s.add("a", `{"k":8,"at":"2028-01-01T00:00:01Z"}`) // two in a row are believed
		s.expect(`{"n":2}`)
	})
}

func TestOneLineOfAFileDatedFarAheadClosesNoWindow(t *testing.T) {
	t.Parallel()
	s := startOnFiles(t, sums+"select: [n]")
	s.add("a", at("10:00:00", 1), `{"k":8,"at":"2099-01-01T00:00:00Z"}`, at("10:00:01", 1))
	s.End()
	s.expect(`{"n":2}`, `{"n":1}`)
}

func TestWindowsOnArrivalTimeCloseOnASilentStream(t *testing.T) {
	hotAndCold(t, "sources: {a: {}, b: {}}\nkey: []\nwindow: 1h\ncompute: {n: len(a) + len(b)}", func(s *shard) {
		s.wait(time.Minute)
		s.add("a", "{}")
		s.add("b", "{}")
		if next, _ := s.NextTick(); !next.Equal(today.Add(time.Hour)) || !s.Stats().Windows.NextClose.Equal(next) {
			s.t.Errorf("the next tick is at %v, and the windows are %+v", next, s.Stats().Windows)
		}
		s.wait(59*time.Minute - 1)
		s.expect()
		s.wait(1)
		s.expect(`{"start":"2030-01-01T00:00:00Z","end":"2030-01-01T01:00:00Z","n":2}`)
		if _, waits := s.NextTick(); waits || s.Size() != 0 {
			s.t.Errorf("%d bytes are still held", s.Size())
		}
	})
}

func TestALateRecordIsRefusedOnceItsWindowIsForgotten(t *testing.T) {
	hotAndCold(t, sums+"select: [k, n]\nkeep: 1h", func(s *shard) {
		s.add("a", at("10:00:00", 1), at("10:01:00", 1))
		s.wait(3 * time.Hour)
		s.expect(`{"k":7,"n":1}`, `{"k":7,"n":1}`)
		if s.Size() != 0 {
			s.t.Errorf("%d bytes are still held", s.Size())
		}
		s.add("a", at("10:00:30", 1), at("10:02:30", 1))
		s.wait(2 * time.Minute)
		s.expect("dead late…", `{"k":7,"n":1}`)
	})
}

func TestARetriedLateRecordDoesNotCountTwice(t *testing.T) {
	hotAndCold(t, totals+"window: {size: 2m, every: 1m}\ncompute: {n: len(a)}\nselect: [n]", func(s *shard) {
		s.add("a", at("10:00:00", 1), at("10:01:00", 1), at("10:00:30", 1))
		s.AddAgain(s.record("a", at("10:00:30", 1)))
		s.End()
		s.expect(`{"n":1}`, "dead late: the record is dated T10:00:30Z, and arrived after 1 of its windows had closed. It counts in the other 1 window",
			"dead late…", `{"n":3}`, `{"n":1}`)
	})
}

func TestUpdatesComeAtMostSoOftenAndALateRecordRevises(t *testing.T) {
	hotAndCold(t, totals+"window: {size: 1m, updates: 1s}\nkeep: 1h\ncompute: {n: len(a)}\nselect: [n, $window.final as final]", func(s *shard) {
		s.add("a", at("10:00:00", 1), at("10:00:01", 1))
		s.wait(time.Second)
		s.wait(5 * time.Second)
		s.expect(`{"n":2,"final":false}`)
		s.add("a", at("10:00:02", 1), `{"k":8,"at":"T10:01:00Z"}`)
		s.wait(time.Second)
		s.expect(`{"n":3,"final":true}`, `{"n":1,"final":false}`)
		s.add("a", at("10:00:03", 1))
		s.wait(time.Second)
		s.expect(`{"n":4,"final":true}`)
		s.wait(2 * time.Hour)
		s.add("a", at("10:00:04", 1))
		if s.expect(`{"n":1,"final":true}`, "dead late…"); s.Size() != 0 {
			s.t.Errorf("%d bytes are still held", s.Size())
		}
	})
}

func TestAChangedComputeNeverGivesAWrongValue(t *testing.T) {
	hotAndCold(t, sums, func(s *shard) {
		change := func(compute string) { must(s.t, s.Reconfigure(parse(s.t, totals+"window: 1m\ncompute:\n"+compute))) }
		s.add("a", at("10:00:00", 5))
		change("  twice: 2 * sum(a, .v)\n  top: max(a, .v) ?? 0\n  more: (top ?? 0) + 1\nselect: [twice, top, more, a:v]")
		s.add("a", at("10:00:01", 1), at("10:01:00", 2), at("10:02:00", 3))
		s.expect(`{"twice":12,"top":null,"more":null,"v":null}`, `{"twice":4,"top":2,"more":3,"v":[2]}`)

		change("  n: len(a)") // a sum that is removed misses records, and so is not taken up again
		s.add("a", at("10:02:01", 3))
		change("  total: sum(a, .v)\nwhere: total > 0\nselect: [total]")
		s.restart()
		s.add("a", at("10:03:00", 4))
		s.expect("dead row invalid: where cannot be evaluated: it reads a value that was added to the join file after this window had begun")

		must(s.t, s.Reconfigure(parse(s.t, strings.Replace(sums, "at}", "at, compute: {v: v * 100}}", 1)+"select: [n, total]")))
		s.End()
		s.expect(`{"n":1,"total":null}`)
	})
}

func TestTheWindowIsFixed(t *testing.T) {
	t.Parallel()
	for window, problem := range map[string]string{
		"2m": "window: {size: 1m}, but this file says {size: 2m}", "{size: 1m, updates: 1s}": "window.updates: none, but this file says 1s",
	} {
		err := start(t, cold.None, sums).Reconfigure(parse(t, totals+"window: "+window))
		if err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: got %v", window, err)
		}
	}
}

func TestATableIsLookedUpOnceARowAndADeadRowCanBeRetried(t *testing.T) {
	hotAndCold(t, sums+"tables: {names: {key: id, by: k, wait: 5s}}\nselect: [names:name, total]", func(s *shard) {
		var letter record.Record
		s.watch = func(o *operator.Outcome) {
			if o.Kind == operator.DeadRow {
				letter = o.Record(0)
			}
		}
		s.add("a", at("10:00:00", 1), at("10:00:01", 2), at("10:01:00", 4))
		s.wait(6 * time.Second)
		s.expect(`dead row not_found: table names has no record with the key "7"`)
		if !bytes.Contains(letter.Data, []byte(`"values":{"len(a)":2,"sum(a, .v)":3}`)) {
			s.t.Errorf("the letter has %s", letter.Data)
		}

		s.add("a", at("10:02:00", 8), at("10:03:00", 16))
		s.restart()
		if earliest := time.Unix(0, s.Stats().Frontier.Earliest).UTC(); earliest.Format(time.TimeOnly) != "10:01:00" {
			s.t.Errorf("the frontier is at %v, though the row of 10:01 waits", earliest)
		}
		s.add("names", `{"id":7,"name":"seven"}`)
		s.AddRow([]record.Record{letter})
		s.expect(`{"name":"seven","total":4}`, `{"name":"seven","total":8}`, `{"name":"seven","total":3}`)
		if open := s.OpenWindows([]string{"7"}); len(open) != 1 || string(open[0].Row) != `{"name":"seven","total":16}` || open[0].Records["a"] != 1 {
			s.t.Errorf("the open windows are %+v", open)
		}
	})
}

func TestDedupeWhereAndUnmatchedDrop(t *testing.T) {
	file := "sources: {a: {dedupe: id, unmatched: drop}, b: {}}\nkey: k\nwindow: 1m\nwhere: len(a) > 1 and k != 'z'\nselect: [k, a:id, b:*]"
	hotAndCold(t, file, func(s *shard) {
		s.add("a", `{"k":"x","id":1}`, `{"k":"x","id":1}`, `{"k":"x","id":2}`, `{"k":"y","id":1}`, `{"k":"z","id":1}`, `{"id":1}`)
		s.add("b", `{"k":"x"}`, `{"k":"z"}`)
		s.wait(time.Minute)
		s.expect("repeated", "dead no_key…", `{"k":"x","id":[1,2],"b":[{"k":"x"}]}`, "filtered row: the window closed with no record from b",
			"filtered row: where, which is `len(a) > 1 and k != 'z'`, is not true: len(a) is 1, k is \"z\"")
	})
}

func TestAChainHoldsTheClockBackAndASessionHoldsTheFrontierBack(t *testing.T) {
	hotAndCold(t, totals+"window: {gap: 1m}\nselect: [$window.start, $window.end]", func(s *shard) {
		ten := time.Date(2024, 3, 4, 10, 0, 0, 0, time.UTC)
		s.LimitClock(map[string]int64{"a": ten.Add(30 * time.Second).UnixNano()})
		s.add("a", at("10:00:00", 1), at("10:05:00", 1), at("10:00:50", 1))
		if s.wait(time.Hour); s.Stats().Frontier.Earliest != ten.UnixNano() {
			s.t.Errorf("the frontier is %+v", s.Stats().Frontier)
		}
		s.expect()
		s.LimitClock(map[string]int64{"a": ten.Add(110 * time.Second).UnixNano()})
		s.expect(`{"$window.start":"T10:00:00Z","$window.end":"T10:01:50Z"}`)
	})
}

func TestAnEndlessSessionHoldsAReaderBackOnlyIfItsRowCanShowItsStart(t *testing.T) {
	t.Parallel()
	for settings, want := range map[string]string{
		"compute: {seen: last(a).at, n: len(a)}\nselect: [k, seen, n, $window.end]": "10:00:40",
		"compute: {seen: last(a).at}":                                     "10:00:00",
		"compute: {since: first(a).at}\nselect: [since]":                  "10:00:00",
		"compute: {since: 'last(filter(a, .v > 1)).at'}\nselect: [since]": "10:00:00",
		"compute: {since: 'field(\"$window.start\")'}\nselect: [since]":   "10:00:00",
		"select: [a:at]": "10:00:00",
	} {
		s := start(t, cold.None, totals+"window: {gap: 1m}\n"+settings)
		s.add("a", at("10:00:00", 2), at("10:00:50", 1), at("10:01:40", 1))
		if got := time.Unix(0, s.Stats().Frontier.Earliest).UTC().Format(time.TimeOnly); got != want {
			t.Errorf("%s: the frontier is at %s, want %s", settings, got, want)
		}
	}
}

func TestMaxWaitingRefusesWhatNeedsMoreMemory(t *testing.T) {
	hotAndCold(t, sums+"select: [n]\nmax_waiting: 100B", func(s *shard) {
		s.add("a", at("10:00:00", 1), `{"k":8,"at":"T10:00:00Z"}`, at("10:00:01", 1))
		s.End()
		s.expect("dead overflow…", `{"n":2}`)
	})
}

func TestAKeyLargerThanAFrameIsRestored(t *testing.T) {
	t.Parallel()
	s := start(t, cold.None, totals+"window: 1m\ncompute: {n: 'len(reverse(a))'}\nselect: [n]")
	for range 5 {
		s.add("a", at("10:00:00", `"`+strings.Repeat("x", 500_000)+`"`))
	}
	s.restart()
	s.End()
	s.expect(`{"n":5}`)
}

func TestMemoryDoesNotGrowWithTheRecordsOfAWindow(t *testing.T) {
	t.Parallel()
	s := start(t, cold.None, sums+"  mean: avg(filter(a, .v > 0), .v)\n  newest: last(a).v\n  kinds: len(distinct(a, .v))")
	s.add("a", at("10:00:00", 1))
	one := s.Size()
	for range 1000 {
		s.add("a", at("10:00:00", 1))
	}
	if s.Size() != one {
		t.Errorf("one record takes %d bytes, and 1,001 take %d", one, s.Size())
	}
}

func TestMistakesInTheFile(t *testing.T) {
	t.Parallel()
	for settings, problem := range map[string]string{
		"window: {size: 1d, every: 1m}":               "would put one record in 1,440 rows, and the limit is 1,000",
		"window: {size: 1m, every: 2m}":               "some records would be in no window",
		"window: {size: 1mo, every: 1d}":              "months differ in length",
		"window: {size: 1d, zone: paris}":             "did you mean Europe/Paris?",
		"window: {gap: 1m, updates: 1s}":              "sessions have no updates",
		"window: {gap: 1m, size: 1m}":                 "keep one of them",
		"window: {every: 1m}":                         "window needs a size",
		"window: {}":                                  "window needs a size",
		"window: 0s":                                  "use a length with a unit",
		"window: 9999w":                               "use a length with a unit",
		"window: 1m\nmatch: all":                      "match does not apply beside window",
		"window: 1m\nselect: [$window.size]":          "none of $window.start",
		"select: [$window.start]":                     "only in a join with windows",
		"window: 1m\ncompute: {start: len(a)}":        `it would have "start" twice`,
		"window: 1m\ncompute: {v: a.v}":               "sum(a, .v)",
		"window: 1m\ntables: {t: {key: id, by: a:v}}": "by the key's fields",
	} {
		if _, err := joinfile.Parse([]byte("name: j" + totals + settings)); err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("%s: got %v, want %q", settings, err, problem)
		}
	}
}
