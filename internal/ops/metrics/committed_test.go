package metrics_test

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/record"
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
	report := &status.Report{Shards: []status.Shard{{Totals: status.Totals{RowsFiltered: 4, Sources: []status.Source{{Name: "a", Absent: 1, Filtered: 2, Repeated: 3, TooLate: 5}}}}}}
	scrapeOf(t, meter, func() (*status.Report, error) { return report, nil }).has(`
		jetjoin_rows_absent_total{join="j",shard="0",source="a"} 1
		jetjoin_records_filtered_total{join="j",shard="0",source="a"} 2
		jetjoin_records_repeated_total{join="j",shard="0",source="a"} 3
		jetjoin_records_too_late_total{join="j",shard="0",source="a"} 5
		jetjoin_rows_filtered_total{join="j",shard="0"} 4
	`)
}

func TestTablesAreExportedWholeAndByShard(t *testing.T) {
	meter := newMeter(t)
	meter.OnOwnership(0, true)
	part := status.Table{Name: "t", Bytes: 1, Hits: 2, Misses: 3, DroppedRows: 4, WaitingRows: 5, Changes: 6, Filtered: 7, Dead: map[record.Reason]uint64{record.NoKey: 8}}
	whole := status.Table{Name: "t", Copied: true, Keys: 10, Bytes: 11, MaxHeld: 12, LateChanges: 13, Changed: time.Unix(14, 0)}
	report := &status.Report{Totals: status.Totals{Tables: []status.Table{whole}}, Shards: []status.Shard{{Totals: status.Totals{Forgotten: 9, Tables: []status.Table{part}}}}}
	scrapeOf(t, meter, func() (*status.Report, error) { return report, nil }).has(`
		jetjoin_table_held_bytes{join="j",shard="0",table="t"} 1
		jetjoin_table_hits_total{join="j",shard="0",table="t"} 2
		jetjoin_table_misses_total{join="j",shard="0",table="t"} 3
		jetjoin_table_dropped_rows_total{join="j",shard="0",table="t"} 4
		jetjoin_table_waiting_rows{join="j",shard="0",table="t"} 5
		jetjoin_table_changes_total{join="j",shard="0",table="t"} 6
		jetjoin_table_filtered_changes_total{join="j",shard="0",table="t"} 7
		jetjoin_table_dead_changes_total{join="j",reason="no_key",shard="0",table="t"} 8
		jetjoin_dedupe_forgotten_total{join="j",shard="0"} 9
		jetjoin_table_keys{join="j",table="t"} 10
		jetjoin_table_bytes{join="j",table="t"} 11
		jetjoin_table_max_held_bytes{join="j",table="t"} 12
		jetjoin_table_late_changes_total{join="j",table="t"} 13
		jetjoin_table_last_change_timestamp_seconds{join="j",table="t"} 14
		jetjoin_table_copied{join="j",table="t"} 1
		jetjoin_table_loading{join="j",table="t"} 0
	`)
}
