package state_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/state"
	"github.com/jetjoin/jetjoin/internal/format"
)

// The first rules list every member and build every row, which makes them the model.
func TestAbridgingChangesNoRowAndNoFate(t *testing.T) {
	t.Parallel()
	abridged, refused := 0, 0
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		join := parse(t, fmt.Sprintf("name: j\nshards: 1\nkey: k\nmatch: collect\ntimeout: 1s\nlateness: 0s\nidle: 1d\nmax_waiting: %s\nselect: %s\n"+
			"sources: {a: {time: t}, b: {time: t}, c: {time: t, optional: true, before: 2s}}",
			[]string{"1GB", "80KB"}[seed%2], []string{"[k]", "[k, v]", "[b:*, c:n]"}[seed%3]))
		limit := []int{math.MaxInt, 300, 900, 6000}[seed/3]
		var told [2][]string
		var cores [2]*state.Core
		var emits [2]func(*state.Outcome) bool
		for i, rules := range []format.Version{format.First, format.Second} {
			emits[i] = func(o *state.Outcome) bool {
				if o.Kind != state.Row {
					return true
				}
				row, fits := o.AppendRow(nil, limit)
				if o.Abridged {
					if abridged++; !fits {
						refused++
					}
				}
				settled := slices.DeleteFunc(slices.Clone(o.Members), func(m state.Member) bool { return !m.Settled })
				o.Unabridge()
				told[i] = append(told[i], fmt.Sprint(string(row), fits, o.Wait, positions(settled), positions(o.Members)))
				return true
			}
			var err error
			if cores[i], err = state.NewAt(rules, join, 0, emits[i]); err != nil {
				t.Fatal(err)
			}
		}
		for n := range 1000 {
			rec := record.Record{Position: record.Position{Seq: uint64(n + 1)}, Source: string("abbbbbbbbbcccccc"[random.IntN(16)])}
			millis, field := 4*n, []string{"v", "w"}[random.IntN(2)]
			if random.IntN(10) == 0 { // out of order, but not so far that it is late
				millis -= random.IntN(900)
			}
			rec.Data = fmt.Appendf(nil, `{"k":1,"n":%d,%q:%d,"t":%d}`, n, field, n, epoch.UnixMilli()+int64(millis))
			if random.IntN(400) == 0 {
				cores[1] = restore(t, snapshot(t, cores[1]), emits[1])
			}
			for _, core := range cores {
				core.Tick(epoch.Add(time.Minute))
				core.Add(&rec)
			}
		}
		for _, core := range cores {
			core.End()
		}
		if !slices.Equal(told[0], told[1]) || cores[1].Crowds() != 0 {
			t.Fatalf("seed %d: the rows differ, or %d crowds are remembered with nothing held", seed, cores[1].Crowds())
		}
	}
	if refused == 0 || refused == abridged {
		t.Errorf("of %d abridged rows %d were too large, and both kinds must be tried", abridged, refused)
	}
}

func positions(members []state.Member) string {
	var text []byte
	for _, m := range members {
		text = strconv.AppendBool(strconv.AppendUint(text, m.Seq, 10), m.Settled)
	}
	return string(text)
}

// collectHotKey gives one key n records on each side, and returns the members listed in all.
func collectHotKey(t rapid.TB, selection string, n int) (listed int) {
	var row []byte
	core := newCore(t, "name: j\nshards: 1\nkey: k\nmatch: collect\nsources: {a: , b: }\nselect: "+selection, func(o *state.Outcome) bool {
		row, _ = o.AppendRow(row[:0], 1<<20)
		listed += len(o.Members)
		return true
	})
	data := []byte(`{"k":1,"pad":"` + strings.Repeat("x", 100) + `"}`)
	for i := range 2 * n {
		core.Tick(epoch.Add(time.Duration(i) * time.Microsecond))
		core.Add(&record.Record{Position: record.Position{Seq: uint64(i + 1)}, Source: string("ab"[i%2]), Data: data})
	}
	core.End()
	return listed
}

func TestHotKeyListsMembersInProportionToItsSize(t *testing.T) {
	if listed := collectHotKey(t, "[k]", 2000); listed != 2001+1999*130 {
		t.Errorf("got %d members in all: want all 2001 in the first row, and then an anchor, the first 128 and the last", listed)
	}
}

// BenchmarkCollectHotKey has rows that are tiny, and rows that are too large to store.
func BenchmarkCollectHotKey(b *testing.B) {
	for name, selection := range map[string]string{"tiny": "[k]", "oversize": "[a:*, b:*]"} {
		for _, n := range []int{10_000, 40_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					collectHotKey(b, selection, n)
				}
			})
		}
	}
}
