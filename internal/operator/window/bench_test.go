package window_test

import (
	"fmt"
	"math"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/window"
	"github.com/jetjoin/jetjoin/internal/record"
)

const (
	benchKeys = 1000
	benchFile = "sources: {bids: {time: at}}\nkey: auction\nwindow: %s\ncompute:\n  n: len(bids)\n  total: sum(bids, .price)\n  top: max(bids, .price)"
)

// feed gives a new Join some records that are a step apart, and returns it. Rows are encoded and thrown away.
func feed(b *testing.B, setting string, records int, step time.Duration) *window.Join {
	var row []byte
	join, err := window.New(parse(b, fmt.Sprintf(benchFile, setting)), 0, cold.None, func(o *operator.Outcome) bool {
		if o.Kind == operator.Row {
			row, _ = o.AppendRow(row[:0], math.MaxInt)
		}
		return o.Kind != operator.Dead
	})
	must(b, err)
	rec := record.Record{Source: "bids"}
	for i := range records {
		rec.Seq, rec.Stored = uint64(i+1), today.Add(time.Duration(i)*step)
		rec.Data = strconv.AppendInt(append(rec.Data[:0], `{"auction":`...), int64(i*7919%benchKeys), 10)
		rec.Data = strconv.AppendInt(append(rec.Data, `,"bidder":1001,"channel":"Google","price":`...), int64(i%9973), 10)
		rec.Data = append(strconv.AppendInt(append(rec.Data, `.25,"at":`...), rec.Stored.UnixMilli(), 10), '}')
		join.Tick(rec.Stored)
		join.Add(&rec)
	}
	return join
}

// BenchmarkRecord times the path of a record, with its share of the rows. Each key has 60 records in five minutes.
func BenchmarkRecord(b *testing.B) {
	for _, c := range [][2]string{{"one", "1h"}, {"twelve", "{size: 1h, every: 5m}"}, {"updates", "{size: 1h, updates: 1m}"}, {"sessions", "{gap: 1m}"}} {
		b.Run(c[0], func(b *testing.B) {
			b.ReportAllocs()
			feed(b, c[1], b.N, 5*time.Millisecond).End()
		})
	}
}

// BenchmarkMemory reports the heap that one open window takes, for ten times as many records each time.
func BenchmarkMemory(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	for _, perWindow := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(perWindow, "-records"), func(b *testing.B) {
			for b.Loop() {
				before := heap()
				join := feed(b, "1h", perWindow*benchKeys, time.Millisecond)
				b.ReportMetric((heap()-before)/float64(join.Stats().Windows.Open), "B/window")
			}
		})
	}
}
