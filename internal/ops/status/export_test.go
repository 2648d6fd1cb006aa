package status

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// ReportOf returns the report of a join whose one worker has committed one mark.
func ReportOf(join *spec.Spec, m *mark.Mark, created, now time.Time) *Report {
	r := &Report{Time: now, Settings: join, Workers: []string{"w"}, Shards: []Shard{{Owner: "w", mark: m, created: created}}}
	r.addUp(join)
	r.DiagnoseAt(now)
	return r
}
