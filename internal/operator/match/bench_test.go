package match_test

import (
	"encoding/json"
	"fmt"
	"io"
	"testing"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// BenchmarkCore times parsing, matching and building rows, with partners a
// number of records apart. From 100000 to 1000000, ten times as many wait.
func BenchmarkCore(b *testing.B) {
	for _, match := range modes {
		for _, apart := range []int{1, 100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/apart=%d", match, apart), func(b *testing.B) { benchmarkPairs(b, match, false, apart) })
		}
		b.Run(fmt.Sprintf("%s/timed", match), func(b *testing.B) { benchmarkPairs(b, match, true, 1) })
	}
}

func benchmarkPairs(b *testing.B, match spec.Match, timed bool, apart int) {
	window := apart + 1000
	l, id := newLoad(b, match, timed, window), 0
	for ; id < window; id++ {
		l.pair(id, apart/2)
	}
	b.ReportAllocs()
	for b.Loop() {
		l.pair(id, apart/2)
		id++
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(2*b.N)/b.Elapsed().Seconds()/1e6, "Mrecords/s")
	if l.dead > 0 {
		b.Fatalf("%d records found no partner", l.dead)
	}
}

// BenchmarkYardstick only checks the same record with encoding/json, so that
// figures from different machines can be compared.
func BenchmarkYardstick(b *testing.B) {
	data := []byte(loadRecord)
	for b.Loop() {
		if !json.Valid(data) {
			b.Fatal("the record is not JSON")
		}
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds()/1e6, "Mrecords/s")
}

// BenchmarkWaiting reports the heap that a waiting record takes beyond its own size.
func BenchmarkWaiting(b *testing.B) {
	for _, waiting := range []int{100_000, 800_000, 1_000_000} {
		b.Run(fmt.Sprint(waiting), func(b *testing.B) {
			for b.Loop() {
				before, l := heapSize(), newLoad(b, spec.MatchOne, false, 30e6)
				for id := range waiting {
					l.add("a", id)
				}
				b.ReportMetric((heapSize()-before)/float64(l.core.Summary().Held)-float64(len(loadRecord)), "B/record")
			}
		})
	}
}

func BenchmarkHotKey(b *testing.B) {
	for _, matches := range []int{100_000, 1_000_000} {
		for _, reversed := range []bool{false, true} {
			b.Run(fmt.Sprintf("matches=%d/reversed=%t", matches, reversed), func(b *testing.B) {
				for b.Loop() {
					l := newLoad(b, spec.MatchAll, true, matches)
					if l.hotKey(matches, reversed); l.rows != matches {
						b.Fatalf("got %d rows", l.rows)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*matches), "ns/row")
			})
		}
	}
}

func BenchmarkSnapshot(b *testing.B) {
	const waiting = 100_000
	l := newLoad(b, spec.MatchOne, false, 30e6)
	for id := range waiting {
		l.add("a", id)
	}
	for b.Loop() {
		if err := l.core.Snapshot(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*waiting), "ns/record")
}
