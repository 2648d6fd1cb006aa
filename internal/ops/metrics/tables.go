package metrics

import "github.com/jetjoin/jetjoin/internal/ops/status"

var (
	tableKeys    = describe("table_keys", "Keys in the whole table.", "table")
	tableBytes   = describe("table_bytes", "Size of the whole table, counted once if it is copied.", "table")
	tableMaxHeld = describe("table_max_held_bytes", "The table's max_held, which limits each shard, if the file sets it.", "table")
	tableCopied  = describe("table_copied", "1 if every shard has all of the table, 0 if it is divided.", "table")
	tableLoading = describe("table_loading", "1 while records wait for the table to be loaded, else 0.", "table")
	tableLate    = describe("table_late_changes_total", "Changes to a history that were dated before a row made already.", "table")
	tableChanged = describe("table_last_change_timestamp_seconds", "When the table's latest change was stored.", "table")

	tableHeld     = describe("table_held_bytes", "What the shard holds of the table, against max_held.", "shard", "table")
	tableHits     = describe("table_hits_total", "Lookups that found their key.", "shard", "table")
	tableMisses   = describe("table_misses_total", "Lookups that did not find their key.", "shard", "table")
	tableDropped  = describe("table_dropped_rows_total", "Rows dropped for a miss, as the join file asks.", "shard", "table")
	tableWaiting  = describe("table_waiting_rows", "Rows that wait for the table.", "shard", "table")
	tableChanges  = describe("table_changes_total", "Changes read, each counted by one shard.", "shard", "table")
	tableFiltered = describe("table_filtered_changes_total", "Changes that were left out.", "shard", "table")
	tableDead     = describe("table_dead_changes_total", "Changes that became dead letters.", "shard", "table", "reason")
)

// tables exports the metrics of whole tables. They cannot be summed from per-shard metrics, because
// every shard has all of a copied table.
func (out scrape) tables(tables []status.Table) {
	for _, t := range tables {
		out.gauge(tableKeys, float64(t.Keys), t.Name)
		out.gauge(tableBytes, float64(t.Bytes), t.Name)
		if t.MaxHeld > 0 {
			out.gauge(tableMaxHeld, float64(t.MaxHeld), t.Name)
		}
		out.flag(tableCopied, t.Copied, t.Name)
		out.flag(tableLoading, t.Loading, t.Name)
		out.counter(tableLate, t.LateChanges, t.Name)
		if !t.Changed.IsZero() {
			out.gauge(tableChanged, float64(t.Changed.Unix()), t.Name)
		}
	}
}

func (out scrape) tableParts(parts []status.Table, shard string) {
	for _, t := range parts {
		out.gauge(tableHeld, float64(t.Bytes), shard, t.Name)
		out.counter(tableHits, t.Hits, shard, t.Name)
		out.counter(tableMisses, t.Misses, shard, t.Name)
		out.counter(tableDropped, t.DroppedRows, shard, t.Name)
		out.gauge(tableWaiting, float64(t.WaitingRows), shard, t.Name)
		out.counter(tableChanges, t.Changes, shard, t.Name)
		out.counter(tableFiltered, t.Filtered, shard, t.Name)
		for reason, n := range t.Dead {
			out.counter(tableDead, n, shard, t.Name, string(reason))
		}
	}
}
