package nexmark

import (
	"math"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// BenchmarkCore times each query on one core with no broker, building every row.
func BenchmarkCore(b *testing.B) {
	for _, q := range Queries {
		b.Run(q.Name, func(b *testing.B) { benchmarkCore(b, q.Sized(200_000)) })
	}
}

func benchmarkCore(b *testing.B, q Query) {
	spec, err := join.Parse(append(q.example(), "shards: 1"...))
	testkit.Must(b, err)
	var records []record.Record
	subjects, stored := map[string]string{}, time.Now()
	add := func(source string, data []byte) {
		if subjects[source] == "" {
			subjects[source] = names.In(spec.Name, 0, source)
		}
		at := record.Position{Seq: uint64(len(records) + 1)}
		records = append(records, record.Record{Position: at, Source: source, Subject: subjects[source], Stored: stored, Data: data})
	}
	for key := range q.SideKeys() {
		add(Side, AppendSideRow(nil, key))
	}
	for n := range q.Events() {
		add(Source(n), AppendEvent(nil, n))
	}
	var row []byte
	for b.Loop() {
		core, err := match.New(spec, 0, func(o *operator.Outcome) bool {
			if o.Kind == operator.Row {
				row, _ = o.AppendRow(row[:0], math.MaxInt)
			}
			return true
		})
		testkit.Must(b, err)
		core.Tick(stored)
		for i := range records {
			core.Add(&records[i])
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*q.Size()), "ns/record")
}
