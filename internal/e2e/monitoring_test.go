package e2e

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

const (
	monitoredJoin = "{name: pairs, shards: 2, key: id, sources: {a: {}, b: {}}}"
	monitoredFrom = `{name: pairs, shards: 2, key: id, sources: {
  a: {from: {subject: app.a, create: true}}, b: {from: {subject: app.b, create: true}}}}`
)

// monitored is a worker that serves HTTP.
type monitored struct {
	*process
	url string
}

// startMonitored starts a worker on a free port, and waits until it is ready.
func startMonitored(s site, args ...string) monitored {
	s.t.Helper()
	m := serving(s.command("worker", "run", append(args, "--http", "127.0.0.1:0")...).start())
	testkit.Eventually(s.t, "the worker is ready", func() bool {
		_, ok := m.get("/readyz")
		return ok
	})
	return m
}

// serving waits until a worker says where it serves HTTP.
func serving(p *process) monitored {
	p.t.Helper()
	logged := regexp.MustCompile(`"msg":"serving HTTP","address":"(.+?)"`)
	testkit.Eventually(p.t, "the worker logs its address", func() bool { return logged.MatchString(p.stderr.String()) })
	return monitored{p, "http://" + logged.FindStringSubmatch(p.stderr.String())[1]}
}

func (m monitored) get(path string) (body string, ok bool) {
	response, err := http.Get(m.url + path)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return string(data), err == nil && response.StatusCode == http.StatusOK
}

// monitoredSum is PromQL's count() and sum() of a metric over some workers.
func monitoredSum(name string, workers ...monitored) (series int, sum float64) {
	for _, m := range workers {
		scrape, _ := m.get("/metrics")
		for line := range strings.Lines(scrape) {
			if strings.HasPrefix(line, name+`{join="pairs"`) {
				value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
				testkit.Must(m.t, err)
				series, sum = series+1, sum+value
			}
		}
	}
	return series, sum
}

// monitoredRows publishes both halves of the rows with the given keys.
func monitoredRows(s site, keys ...int) {
	s.t.Helper()
	for _, key := range keys {
		record := `{"id":` + strconv.Itoa(key) + `}`
		s.Publish("a", record)
		s.Publish("b", record)
	}
}

func TestMonitoringAddsUpOverWorkersThatShareAnID(t *testing.T) {
	t.Parallel()
	s := newSite(t, monitoredFrom)
	fleet := []monitored{
		startMonitored(s, "--id", "twin", "--shard", "0"),
		startMonitored(s, "--id", "twin", "--shard", "1"),
		startMonitored(s, "--id", "twin", "--shard", "1"), // a stand-by, which is ready too
	}
	monitoredRows(s, 1, 2, 3, 4, 5)
	s.AwaitSettled(10)

	for _, want := range []struct {
		name   string
		series int
		sum    float64
	}{
		{"jetjoin_rows_total", 2, 5},
		{"jetjoin_records_total", 4, 10},
		{"jetjoin_partner_wait_seconds_count", 2, 5},
		{"jetjoin_router_backlog_messages", 2, 0},
		{"jetjoin_owned_shards", 3, 2},
		{"jetjoin_unowned_shards", 3, 0},
		{"jetjoin_build_info", 3, 3},
	} {
		testkit.Eventually(t, want.name+" adds up", func() bool {
			series, sum := monitoredSum(want.name, fleet...)
			return series == want.series && sum == want.sum
		})
	}
	for _, name := range []string{"jetjoin_commit_seconds_count", "go_goroutines"} {
		if _, sum := monitoredSum(name, fleet[0]); sum == 0 {
			t.Errorf("%s is zero or missing", name)
		}
	}
}

func TestMonitoringOutlastsTheHandover(t *testing.T) {
	t.Parallel()
	s := newSite(t, monitoredJoin)
	m := startMonitored(s)
	s.Await("the shards are owned", func(r *status.Report) bool { return r.Shards[0].Takeovers > 0 && r.Shards[1].Takeovers > 0 })

	testkit.Must(t, m.cmd.Process.Signal(syscall.SIGTERM))
	for alive := true; alive; {
		_, alive = m.get("/healthz")
	}
	if workers := s.Status().Workers; len(workers) > 0 {
		t.Errorf("/healthz stopped answering while %v was still in the fleet", workers)
	}
	m.exits(0)
}

func TestMonitoringRefusesAnAddressAtStartUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, monitoredJoin)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer busy.Close()

	s.command("worker", "run", "--http", "8080").start().exits(2).says("--http", "host:port")
	s.command("worker", "run", "--http", busy.Addr().String()).start().exits(1).says("--http", busy.Addr().String())
	if n := s.Status().Shards[0].Takeovers; n > 0 {
		t.Errorf("a shard was taken %d times by workers that could not start", n)
	}
}
