package metrics_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
)

func TestOnlyTheForwarderExportsItsCounts(t *testing.T) {
	t.Parallel()
	read := func() (*status.Report, error) {
		return &status.Report{Forwarder: &status.Forwarder{State: &forwarded.State{Sent: 1, Expired: 2, Refused: 3, Backlog: 4}, OldestSeconds: 5}}, nil
	}
	meter := newMeter(t)
	scrapeOf(t, meter, read).lacks("jetjoin_forwarder_")
	meter.OnForwarder(true)
	scrapeOf(t, meter, read).has(`
		jetjoin_forwarder_sent_rows_total{join="j"} 1
		jetjoin_forwarder_expired_rows_total{join="j"} 2
		jetjoin_forwarder_refused_rows_total{join="j"} 3
		jetjoin_forwarder_backlog_rows{join="j"} 4
		jetjoin_forwarder_oldest_seconds{join="j"} 5`)
}
