//go:build tools

package e2e

import (
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestMonitoringToolsTheOverviewLeadsToEachJoin(t *testing.T) {
	t.Parallel()
	sound := pairNamed("sound", "shards: 1")
	folder := folderSite(t, testkit.New(t, pairNamed("refused", "shards: 1")), sound, pairNamed("half", "shards: 2"), pairNamed("refused", "match: all"))
	m := serving(folder.command("worker", "run", "--shard", "0", "--http", "127.0.0.1:0").start())
	tab := openMonitoringTab(t, m.url)
	tab.shows("#about", "1 of 3 joins OK")
	tab.shows("#health", "Not running here")
	tab.shows("#card-refused", "was created with match: one,")
	tab.shows("#card-half", "Blocked", "Workers 1")

	monitoredRows(folder.beside(sound), 1, 2, 3)
	tab.shows("#card-sound", "OK", "Rows 3")

	second := openMonitoringTab(t, m.url)
	second.shows("#card-sound a", "sound")
	second.click("#card-sound a")
	second.shows("#totals", "Records in 6", "Rows 3")
	second.shows("#up", "All joins")

	tab.resize(phone)
	if order := tab.value(`[...document.querySelectorAll("#joins > li")].map((card) => card.id)`); order != "card-refused,card-half,card-sound" {
		t.Errorf("the cards are in the order %s, want the worst first", order)
	}
	refused := openMonitoringTab(t, m.url+"/joins/refused/")
	refused.shows("header", "refused", "Not running here")
	refused.shows("#notices", "This worker cannot run the join:", "was created with match: one,")
	refused.lacks("body", "Lost contact")

	m.kill()
	tab.shows("#health", "Lost contact")
	tab.shows("#card-sound", "Unknown", "Rows 3")
	tab.shows("#notices", time.Now().Format("2006,"))
}
