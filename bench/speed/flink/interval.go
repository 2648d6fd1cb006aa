package flink

import (
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// IntervalJoin gives the rows of a workload, from the files of [Files.WriteWorkload].
func IntervalJoin(w workload.Workload) Query {
	const columns = "id BIGINT, ts BIGINT, text STRING, moment AS TO_TIMESTAMP_LTZ(ts, 3), WATERMARK FOR moment AS moment"
	window := time.Time{}.Add(w.Window()).Format("15:04:05.000")
	return Query{
		Tables:  []Table{{Name: workload.Left, Columns: columns}, {Name: workload.Right, Columns: columns}},
		Columns: "id BIGINT, `left` STRING, `right` STRING",
		Select: "SELECT l.id, l.text, r.text FROM `left` l JOIN `right` r ON l.id = r.id" +
			" AND r.moment BETWEEN l.moment AND l.moment + INTERVAL '" + window + "' HOUR TO SECOND",
	}
}

// WriteWorkload writes each source of a workload as a table.
func (f Files) WriteWorkload(w workload.Workload) error {
	for _, source := range []string{workload.Left, workload.Right} {
		err := f.Write(source, func(yield func([]byte) bool) {
			var record []byte
			for n := range w.Order() {
				if workload.Source(n) != source {
					continue
				}
				if record = w.AppendRecord(record[:0], n); !yield(record) {
					return
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
