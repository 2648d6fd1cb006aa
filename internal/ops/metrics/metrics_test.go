package metrics_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ops/metrics"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func newMeter(t *testing.T) *metrics.Meter {
	return metrics.New(testkit.Spec(t, "{name: j, shards: 3, max_waiting: 1MB, key: id, sources: {a: {}, b: {}}}"), "v1.2.3")
}

// report has a different number in each place, so that a swap shows.
func report() (*status.Report, error) {
	return &status.Report{
		Settings: &spec.Spec{Sources: []spec.Source{{Name: "a"}}},
		Router:   &status.Router{Owner: "w", Sources: []status.RouterSource{{Name: "a", Backlog: 21, Missed: 22, Unsure: 23, Lagging: "has no link"}}},
		Shards: []status.Shard{
			{Shard: 0, Owner: "w"},
			{Shard: 1, Owner: "w", Stopped: "damage", OldestSeconds: 1.5, Totals: status.Totals{
				Backlog: 11, HeldBytes: 12, Rows: 13, AckedEarly: 14,
				Waits: [...]uint64{0: 1, 6: 2, len(mark.WaitBounds): 4}, WaitSeconds: 15,
				Sources: []status.Source{{
					Name: "a", In: 100, Waiting: 3, Joined: 70, Evicted: 5, Dropped: 8, Lost: 9,
					Dead: map[record.Reason]uint64{record.Overflow: 10, record.Late: 0},
				}},
			}},
			{Shard: 2},
		},
	}, nil
}

type scrape struct {
	t    *testing.T
	text string
}

func scrapeOf(t *testing.T, meter *metrics.Meter, read func() (*status.Report, error)) scrape {
	t.Helper()
	answer := httptest.NewRecorder()
	metrics.Handler(metrics.Reading{Meter: meter, Read: read}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if answer.Code != http.StatusOK {
		t.Fatalf("status %d: %s", answer.Code, answer.Body)
	}
	return scrape{t, answer.Body.String()}
}

func (s scrape) has(lines string) scrape {
	s.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		if line = strings.TrimSpace(line); !strings.Contains(s.text, "\n"+line+"\n") {
			s.t.Errorf("the scrape lacks %s", line)
		}
	}
	return s
}

func (s scrape) lacks(phrases ...string) {
	s.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(s.text, phrase) {
			s.t.Errorf("the scrape has %s", phrase)
		}
	}
}

func TestOnlyOwnedShardsAreExported(t *testing.T) {
	meter := newMeter(t)
	meter.OnOwnership(0, true)
	meter.OnOwnership(1, true)
	meter.OnOwnership(0, false)
	scrapeOf(t, meter, report).has(`
		jetjoin_records_total{join="j",shard="1",source="a"} 100
		jetjoin_records_joined_total{join="j",shard="1",source="a"} 75
		jetjoin_records_dropped_total{join="j",shard="1",source="a"} 8
		jetjoin_records_lost_total{join="j",shard="1",source="a"} 9
		jetjoin_dead_letters_total{join="j",reason="overflow",shard="1",source="a"} 10
		jetjoin_dead_letters_total{join="j",reason="late",shard="1",source="a"} 0
		jetjoin_waiting_records{join="j",shard="1",source="a"} 3
		jetjoin_backlog_messages{join="j",shard="1"} 11
		jetjoin_waiting_bytes{join="j",shard="1"} 12
		jetjoin_rows_total{join="j",shard="1"} 13
		jetjoin_acked_early_total{join="j",shard="1"} 14
		jetjoin_oldest_waiting_seconds{join="j",shard="1"} 1.5
		jetjoin_shard_stopped{join="j",shard="1"} 1
		jetjoin_shard_log_full{join="j",shard="1"} 0
		jetjoin_partner_wait_seconds_bucket{join="j",shard="1",le="0.5"} 1
		jetjoin_partner_wait_seconds_bucket{join="j",shard="1",le="1"} 3
		jetjoin_partner_wait_seconds_bucket{join="j",shard="1",le="604800"} 3
		jetjoin_partner_wait_seconds_bucket{join="j",shard="1",le="+Inf"} 7
		jetjoin_partner_wait_seconds_sum{join="j",shard="1"} 15
		jetjoin_owned_shards{join="j"} 1
		jetjoin_ownership_changes_total{join="j"} 3
		jetjoin_unowned_shards{join="j"} 1
		jetjoin_status_up{join="j"} 1
	`).lacks(`shard="0"`, `shard="2"`)
}

func TestOnlyTheRoutersWorkerExportsIt(t *testing.T) {
	meter := newMeter(t)
	meter.OnRouter(true)
	scrapeOf(t, meter, report).has(`
		jetjoin_router_backlog_messages{join="j",source="a"} 21
		jetjoin_router_missed_messages_total{join="j",source="a"} 22
		jetjoin_router_unsure_messages_total{join="j",source="a"} 23
		jetjoin_router_source_lagging{join="j",source="a"} 1
	`)
	meter.OnRouter(false)
	scrapeOf(t, meter, report).lacks("jetjoin_router")
}

func TestWithoutTheStateAWorkerStillReportsOnItself(t *testing.T) {
	meter := newMeter(t)
	meter.OnOwnership(1, true)
	meter.OnRouter(true)
	meter.OnCommit(250 * time.Millisecond)
	scrapeOf(t, meter, func() (*status.Report, error) { return nil, errors.New("no answer") }).has(`
		jetjoin_status_up{join="j"} 0
		jetjoin_shards{join="j"} 3
		jetjoin_max_waiting_bytes{join="j"} 1e+06
		jetjoin_owned_shards{join="j"} 1
		jetjoin_commit_seconds_sum{join="j"} 0.25
		jetjoin_build_info{join="j",version="v1.2.3"} 1
	`).lacks("shard=", "jetjoin_unowned_shards", "jetjoin_router")
}
