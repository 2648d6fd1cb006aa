package match_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func TestAllOfOneSourceMayComeFirst(t *testing.T) {
	const keys = 1001
	l := newLoad(t, spec.MatchOne, false, 30e6)
	for _, source := range []string{"a", "b"} {
		for id := range keys {
			l.add(source, id)
		}
	}
	if held := l.core.Summary().Held; l.rows != keys || held != 0 {
		t.Errorf("got %d rows with %d records held, want %d with none", l.rows, held, keys)
	}
}

func TestHotKeyGivesEveryMatch(t *testing.T) {
	const matches = 30_000
	for _, reversed := range []bool{false, true} {
		all, collect := newLoad(t, spec.MatchAll, true, matches), newLoad(t, spec.MatchCollect, true, matches)
		if all.hotKey(matches, reversed); all.rows != matches || all.dead > 0 {
			t.Errorf("all, reversed %t: %d rows and %d dead letters of %d matches", reversed, all.rows, all.dead, matches)
		}
		if collect.hotKey(matches, reversed); collect.rows != 1 || collect.collected != 1+matches {
			t.Errorf("collect, reversed %t: %d rows hold %d records of %d", reversed, collect.rows, collect.collected, 1+matches)
		}
	}
}

func TestStateStaysFlat(t *testing.T) {
	const keys, window, slack = 15_000, 1000, 80 << 10 // a little over a chunk of the arena
	for _, match := range modes {
		for _, lostPercent := range []int{0, 10, 100} {
			t.Run(fmt.Sprintf("%s,%d%% lost", match, lostPercent), func(t *testing.T) {
				l := newLoad(t, match, false, window)
				var early int
				for id := range keys {
					if l.add("a", id); id%100 >= lostPercent {
						l.add("b", id)
					}
					if id == keys/5 {
						early = l.core.Footprint()
					}
				}
				if held, late := l.core.Summary().Held, l.core.Footprint(); held > window+2 || late > early+slack {
					t.Errorf("%d records are held in %d bytes, which were %d a fifth of the way in", held, late, early)
				}
				if l.core.End(); l.dead != keys*lostPercent/100 || l.rows != keys-l.dead {
					t.Errorf("%d keys gave %d rows and %d dead letters", keys, l.rows, l.dead)
				}
			})
		}
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	for _, match := range modes {
		for _, timed := range []bool{false, true} {
			l, id := newLoad(t, match, timed, 1000), 0
			// AllocsPerRun calls this once more beforehand, which reaches the steady state.
			allocations := testing.AllocsPerRun(1, func() {
				for end := id + 5000; id < end; id++ {
					l.pair(id, 100)
				}
			})
			if allocations > 5 || l.rows == 0 {
				t.Errorf("%s, timed %t: %v allocations for 10000 records", match, timed, allocations)
			}
		}
	}
}

// Records of all sizes that leave in any order make the core move those that stay.
func TestRecordsSurviveBeingMoved(t *testing.T) {
	const keys = 4000
	random := rand.New(rand.NewPCG(1, 2))
	sent, largest := map[string]string{}, 0
	core := newCore(t, "name: x\nshards: 1\nkey: id\nsources: {a: , b: }", func(o *operator.Outcome) bool {
		key := o.Key()[0]
		if got := string(o.Record(0).Data); o.Kind != operator.Row || got != sent[key] {
			t.Fatalf("key %s: %s, with a record of %d bytes where %d were sent", key, describe(o), len(got), len(sent[key]))
		}
		delete(sent, key)
		return true
	})
	var waiting []int
	for id := 0; id < keys || len(waiting) > 0; id++ {
		if id < keys {
			data := fmt.Sprintf(`{"id":%d,"pad":"%s"}`, id, strings.Repeat(fmt.Sprint(id%10), 10000/(1+random.IntN(50))))
			sent[fmt.Sprint(id)], waiting = data, append(waiting, id)
			core.Add(newRecord(2*id, "a", data))
		}
		if len(waiting) > 200 || id >= keys {
			i := random.IntN(len(waiting))
			core.Add(newRecord(2*id+1, "b", fmt.Sprintf(`{"id":%d}`, waiting[i])))
			waiting = append(waiting[:i], waiting[i+1:]...)
		}
		largest = max(largest, core.Footprint()-2*int(core.Summary().Bytes))
	}
	if len(sent) > 0 || largest > 450<<10 {
		t.Errorf("%d keys gave no row, and the core took up to %d bytes beyond twice its records", len(sent), largest)
	}
}

func TestKeysOfOneHashStayApartInANewCore(t *testing.T) {
	first, second := match.CollidingIDs()
	for _, match := range modes {
		file := "name: x\nshards: 1\nkey: id\nsources: {a: , b: }\nselect: [a:id]\nmatch: " + string(match)
		var rows []string
		emit := func(o *operator.Outcome) bool {
			if o.Kind != operator.Row || len(o.Members) != 2 || string(o.Record(0).Data) != string(o.Record(1).Data) {
				t.Fatalf("%s: %s", match, describe(o))
			}
			rows = append(rows, string(o.RawKey()))
			return true
		}
		core := newCore(t, file, emit)
		for seq, source := range []string{"a", "a", "b", "b"} {
			core.Add(newRecord(seq+1, source, fmt.Sprintf(`{"id":%d}`, []int{first, second}[seq%2])))
			core = reconfigure(t, restore(t, snapshot(t, core), emit), file)
		}
		if core.End(); fmt.Sprint(rows) != fmt.Sprint([]int{first, second}) {
			t.Errorf("%s: the rows have the keys %v, want %d and %d", match, rows, first, second)
		}
	}
}
