//go:build tools

package e2e

import "testing"

func TestMonitoringToolsThePageCountsOpenWindows(t *testing.T) {
	t.Parallel()
	s := newSite(t, "{name: counts, shards: 2, key: k, window: 1h, sources: {a: {time: at}}, compute: {n: len(a)}}")
	s.Publish("a", `{"k":1,"at":"2024-03-04T10:05:00Z"}`, `{"k":1,"at":"2024-03-04T11:05:00Z"}`, `{"k":2,"at":"2024-03-04T11:05:00Z"}`)
	tab := openMonitoringTab(t, startMonitored(s).url)
	tab.shows("#totals", "Records in 3", "Rows 1", "Open windows 2", "next closes 2024-03-04 12:00:00")
	tab.shows("#shards", "windows")
	tab.lacks("#shards", "waiting")
	tab.photograph("windows")
}
