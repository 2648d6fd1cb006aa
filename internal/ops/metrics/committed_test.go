package metrics_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
)

func TestEveryWorkerExportsTheVerdict(t *testing.T) {
	report := &status.Report{Health: status.Blocked, Problems: []status.Problem{{Kind: "log_full"}, {Kind: "log_full"}, {Kind: "overflow"}}}
	scrapeOf(t, newMeter(t), func() (*status.Report, error) { return report, nil }).has(`
		jetjoin_health{health="ok",join="j"} 0
		jetjoin_health{health="degraded",join="j"} 0
		jetjoin_health{health="blocked",join="j"} 1
		jetjoin_problems{health="blocked",join="j",kind="log_full"} 2
		jetjoin_problems{health="degraded",join="j",kind="overflow"} 1
		jetjoin_problems{health="degraded",join="j",kind="source_silent"} 0
	`)
}

func TestWhatIsLeftOutIsCounted(t *testing.T) {
	meter := newMeter(t)
	meter.OnOwnership(0, true)
	report := &status.Report{Shards: []status.Shard{{Totals: status.Totals{RowsFiltered: 4, Sources: []status.Source{{Name: "a", Absent: 1, Filtered: 2, Repeated: 3}}}}}}
	scrapeOf(t, meter, func() (*status.Report, error) { return report, nil }).has(`
		jetjoin_rows_absent_total{join="j",shard="0",source="a"} 1
		jetjoin_records_filtered_total{join="j",shard="0",source="a"} 2
		jetjoin_records_repeated_total{join="j",shard="0",source="a"} 3
		jetjoin_rows_filtered_total{join="j",shard="0"} 4
	`)
}
