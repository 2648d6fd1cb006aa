//go:build tools

package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

func TestMonitoringToolsPromtoolAcceptsTheMetrics(t *testing.T) {
	t.Parallel()
	s := newSite(t, monitoredFrom)
	m := startMonitored(s)
	monitoredRows(s, 1, 2)
	s.AwaitSettled(4)
	scrape, _ := m.get("/metrics")
	if !strings.Contains(scrape, "jetjoin_rows_total") || !strings.Contains(scrape, "jetjoin_router") {
		t.Fatalf("the scrape lacks the shards or the router:\n%s", scrape)
	}

	promtool := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
	promtool.Stdin = strings.NewReader(scrape)
	if out, err := promtool.CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, out)
	}
}

func TestMonitoringToolsThePageFollowsTheJoin(t *testing.T) {
	t.Parallel()
	const markup = "<b>one</b>"
	s := newSite(t, monitoredJoin)
	first := startMonitored(s, "--id", markup, "--shard", "0")
	tab := openMonitoringTab(t, first.url)
	tab.shows("#totals", "Rows 0")
	tab.shows("#shards", "0 "+markup, "1 no owner")
	tab.shows("#notices", "No worker owns shard 1.", "check the workers' --shard flags and logs")
	tab.shows("#health", "Blocked")

	startMonitored(s, "--id", "two", "--shard", "1")
	monitoredRows(s, 1, 2, 3)
	tab.shows("#health", "OK")
	tab.shows("#totals", "Records in 6", "Rows 3")

	monitoredRows(s, 4, 5)
	s.Publish("a", `{"id":6}`, `{"id":6}`)
	tab.shows("#totals", "Records in 12", "Rows 5", "Dead letters 1")
	tab.shows("#sources", "100% of 5 records joined")
	tab.shows("#waits .limit:last-child", "whole wait 1m30s")
	tab.shows("#backlog-legend", "waiting 1")

	testkit.Must(t, s.Store.NATS.Stream(subjects.OutStream("pairs")).Purge(t.Context()))
	tab.shows("#health", "Blocked")
	tab.shows("#notices", "worker resume -c FILE --shard 0")

	s.Server.Shutdown()
	tab.shows("#notices", "Lost contact: the worker is not connected to NATS.")
	first.kill()
	tab.shows("#notices", "Lost contact: the worker that served this page does not answer.")
}
