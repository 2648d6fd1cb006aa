package nexmark

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
)

// BenchmarkCore times each query on one core with no broker, building every row. Of a chain it times the first join.
func BenchmarkCore(b *testing.B) {
	for _, q := range Queries {
		b.Run(q.Name, func(b *testing.B) { benchmarkCore(b, q.Sized(200_000)) })
	}
}

func benchmarkCore(b *testing.B, q Query) {
	_, spec := example(q.files()[0])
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
	for b.Loop() {
		core := startCore(b, q.files()[0], func([]byte) {})
		core.Tick(stored)
		for i := range records {
			core.Add(&records[i])
		}
		core.End()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*q.Size()), "ns/record")
}
