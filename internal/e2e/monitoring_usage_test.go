//go:build tools

package e2e

import (
	"strings"
	"testing"
)

func TestMonitoringToolsThePageShowsMemoryAndDisk(t *testing.T) {
	t.Parallel()
	_, m, _ := outgrowMemory(t)
	tab := openMonitoringTab(t, m.url)
	tab.shows("#usage", "ash memory", "of 128 MB", "of 16 MB", "on disk")
	tab.lacks("#usage", "on disk 0 B")
	tab.shows("#shards", "held")
	tab.lacks("main", "max_waiting", "NaN", "Infinity")
	tab.photograph("usage")
}

func TestMonitoringToolsWithoutALimitTheShardThatHoldsMostHasATile(t *testing.T) {
	t.Parallel()
	tab := openMonitoringTab(t, startMonitored(newSite(t, monitoredJoin)).url)
	tab.shows("#health", "OK")
	unlimited := strings.NewReplacer("? 96 : 1,", "? 96e6 : 1e6,", "max_waiting: 100", "max_waiting: 0").Replace(steadyPicks)
	if picks := tab.value("%s", unlimited); strings.Contains(picks, "\n") || !strings.Contains(" "+picks+" ", " 77 ") {
		t.Errorf("want the same tiles throughout, with shard 77 among them; got:\n%s", picks)
	}
}
