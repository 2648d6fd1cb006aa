package match_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
)

// A row that is unabridged is built the plain way, which makes that the model.
func TestAbridgingChangesNoRowAndNoFate(t *testing.T) {
	t.Parallel()
	abridged, refused := 0, 0
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		limit := []int{math.MaxInt, 300, 900, 6000}[seed/3]
		settled := map[uint64]int{}
		check := func(o *operator.Outcome) bool {
			for _, m := range o.Members {
				if m.Settled {
					settled[m.Seq]++
				}
			}
			if !o.Abridged {
				return true
			}
			row, fits := o.AppendRow(nil, limit)
			if abridged++; !fits {
				refused++
			}
			last := o.Members[len(o.Members)-1]
			o.Unabridge()
			unsettled := slices.ContainsFunc(o.Members, func(m operator.Member) bool { return settled[m.Seq] != 1 })
			if want, _ := o.AppendRow(nil, limit); !bytes.Equal(row, want) || unsettled || o.Members[len(o.Members)-1] != last {
				t.Fatalf("seed %d: got %s, want %s, with each record settled once (that fails: %t)", seed, row, want, unsettled)
			}
			return true
		}
		core := newCore(t, fmt.Sprintf("name: j\nshards: 1\nkey: k\nmatch: collect\ntimeout: 1s\nlateness: 0s\nidle: 1ms\nmax_waiting: %s\nselect: %s\n"+
			"sources: {a: {time: t}, b: {time: t}, c: {time: t, optional: true, before: 2s}}",
			[]string{"1GB", "80KB"}[seed%2], []string{"[k]", "[k, v]", "[b:*, c:n]"}[seed%3]), check)
		for n := range 1000 {
			rec := record.Record{Position: record.Position{Seq: uint64(n + 1)}, Source: string("abbbbbbbbbcccccc"[random.IntN(16)])}
			dated := epoch.Add(time.Duration(4*n) * time.Millisecond)
			if core.Tick(dated); random.IntN(10) == 0 {
				dated = dated.Add(-time.Duration(random.IntN(900)) * time.Millisecond)
			}
			rec.Data = fmt.Appendf(nil, `{"k":1,"n":%d,%q:%d,"t":%d}`, n, []string{"v", "w"}[random.IntN(2)], n, dated.UnixMilli())
			if core.Add(&rec); random.IntN(400) == 0 {
				core = restore(t, snapshot(t, core), check)
			}
		}
		if core.End(); len(settled) != 1000 || core.HotKeys() != 0 {
			t.Errorf("seed %d: %d of 1000 records were settled, and %d hot keys are remembered", seed, len(settled), core.HotKeys())
		}
	}
	if refused == 0 || refused == abridged {
		t.Errorf("of %d abridged rows %d were too large, and both kinds must be tried", abridged, refused)
	}
}

// collectHotKey gives one key n records on each side, and returns the members listed in all.
func collectHotKey(t rapid.TB, selection string, n int) (listed int) {
	var row []byte
	core := newCore(t, "name: j\nshards: 1\nkey: k\nmatch: collect\nsources: {a: , b: }\nselect: "+selection, func(o *operator.Outcome) bool {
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
