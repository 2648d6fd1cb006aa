package view

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spill"
)

// BenchmarkFanOut renames the one customer of every order, with the state that a worker of 100 MB has room for.
// It reports the most heap that was live meanwhile.
func BenchmarkFanOut(b *testing.B) {
	for _, orders := range []int{200_000, 1_000_000} {
		b.Run(fmt.Sprint(orders, "-rows"), func(b *testing.B) {
			store := spill.NewResources(spill.Limits{Memory: 100e6, Dir: b.TempDir()}).NewStore(b.Context(), 1<<20)
			defer store.Close()
			var given int
			var most uint64
			v, err := New(parse(b, ordersFile), 0, store, func(o *operator.Outcome) bool {
				if o.Kind != operator.Row {
					return true
				}
				if given++; given%(orders/10) == 1 {
					most = max(most, liveHeap())
				}
				return true
			})
			if err != nil {
				b.Fatal(err)
			}
			now := start
			rename := func() {
				v.Add(&record.Record{Source: "customers", Data: fmt.Appendf(nil, `{"id":7,"name":%d}`, now.Unix())})
				now, given = now.Add(time.Second), 0
				if v.Tick(now); given != orders || store.Err() != nil {
					b.Fatalf("it gave %d rows, want %d: %v", given, orders, store.Err())
				}
			}
			for id := range orders {
				v.Add(&record.Record{Source: "orders", Data: fmt.Appendf(nil, `{"id":%d,"customer":7}`, id)})
			}
			for rename(); b.Loop(); {
				rename()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*orders), "ns/row")
			b.ReportMetric(float64(most)/1e6, "MB-live")
		})
	}
}

func liveHeap() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}
