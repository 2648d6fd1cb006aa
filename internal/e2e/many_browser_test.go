//go:build tools

package e2e

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestMonitoringToolsTheOverviewLeadsToEachJoin(t *testing.T) {
	sound := pairNamed("sound", "shards: 1")
	folder := folderSite(t, testkit.New(t, pairNamed("refused", "shards: 1")), sound, pairNamed("half", "shards: 2"), pairNamed("refused", "shards: 2"))
	m := serving(folder.command("worker", "run", "--shard", "0", "--http", "127.0.0.1:0").start())
	tab := openMonitoringTab(t, m.url)
	tab.shows("#about", "1 of 3 joins OK")
	tab.shows("#health", "Not running here")
	tab.shows("#card-refused", "was created with shards: 1,")
	tab.shows("#card-half", "Blocked", "Workers 1")

	monitoredRows(folder.beside(sound), 1, 2, 3)
	tab.shows("#card-sound", "OK", "Rows 3")

	second := openMonitoringTab(t, m.url)
	second.shows("#card-sound a", "sound")
	second.call("Runtime.evaluate", `{"expression":"document.querySelector('#card-sound a').click()"}`)
	second.shows("#totals", "Records in 6", "Rows 3")

	m.kill()
	tab.shows("#health", "Lost contact")
	tab.shows("#card-sound", "Unknown", "Rows 3")
}
