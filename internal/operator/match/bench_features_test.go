package match_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
)

// BenchmarkExpressions reports the time of joins with expressions as a ratio to that of
// one without. They take short turns, so a machine's changing speed hits all alike.
func BenchmarkExpressions(b *testing.B) {
	const turn = 5000
	cases := []struct{ name, settings string }{
		{"none", "key: [id, user]"},
		{"where", `key: [id, user], where: status != "test"`},
		{"lower", "key: [id, email], compute: {email: lower(user)}"},
	}
	loads, ratios := make([]*load, len(cases)), make([][]float64, len(cases))
	for i, c := range cases {
		loads[i] = loadOf(b, fmt.Sprintf("name: load\nshards: 1\nselect: [id, a:user, b:amount, b:status]\nsources: {a: {%s}, b: {%[1]s}}", c.settings))
	}
	for id := 0; b.Loop(); id += turn {
		took := make([]time.Duration, len(cases))
		for i, l := range loads {
			start := time.Now()
			for n := range turn {
				l.pair(id+n, 500)
			}
			took[i] = time.Since(start)
			ratios[i] = append(ratios[i], float64(took[i])/float64(took[0]))
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, c := range cases[1:] {
		if loads[i+1].rows != loads[0].rows {
			b.Fatalf("%s gives %d rows, not %d", c.name, loads[i+1].rows, loads[0].rows)
		}
		slices.Sort(ratios[i+1])
		b.ReportMetric(ratios[i+1][b.N/2], c.name+"/none")
	}
}

const lookupFile = `name: load
shards: 1
sources: {a: }
tables: {users: {key: id, by: "a:id", fields: [name, region], max_held: 4GB}}
select: [id, a:user, users:name, users:region]`

// fillTable gives the table of lookupFile changes of 200 bytes.
func (l *load) fillTable(entries int) {
	rec := record.Record{Source: "users", Subject: "join.load.in.0.users", Stored: epoch}
	rec.Data = []byte(`{"id":1000000000,"name":"Ann Example","region":"eu-west","notes":"` + strings.Repeat("x", 132) + `"}`)
	for id := range entries {
		setLastDigits(rec.Data[:len(`{"id":1000000000`)], id)
		l.core.Add(&rec)
	}
}

// BenchmarkTable reports the heap that an entry takes, and the time to load and to restore it.
func BenchmarkTable(b *testing.B) {
	for _, entries := range []int{500_000, 5_000_000} {
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			for b.Loop() {
				before, start, l := heapSize(), time.Now(), loadOf(b, lookupFile)
				l.fillTable(entries)
				b.ReportMetric(float64(time.Since(start))/float64(entries), "load-ns/entry")
				b.ReportMetric((heapSize()-before)/float64(l.core.Stats().Tables[0].Keys), "B/entry")

				var snapshot bytes.Buffer
				if err := l.core.Snapshot(&snapshot); err != nil {
					b.Fatal(err)
				}
				start = time.Now()
				if _, err := match.Restore(&snapshot, cold.None, nil); err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(float64(time.Since(start))/float64(entries), "restore-ns/entry")
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

func BenchmarkLookup(b *testing.B) {
	const entries = 10_000
	l := loadOf(b, lookupFile)
	l.fillTable(entries)
	b.ReportAllocs()
	for id := 0; b.Loop(); id++ {
		l.add("a", id%entries)
	}
	if l.rows != b.N {
		b.Fatalf("%d records gave %d rows", b.N, l.rows)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds()/1e6, "Mrecords/s")
}

func heapSize() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
