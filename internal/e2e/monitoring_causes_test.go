//go:build tools

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// These tests block a join, and see that the pages and the commands name the cause and the way out.

func TestMonitoringToolsAFullOutputNamesMaxBytesThroughARestart(t *testing.T) {
	t.Parallel()
	const joinFile = "{name: pairs, shards: 1, key: id, match: all, max_bytes: %s, sources: {a: {}, b: {}}}"
	s := newSite(t, fmt.Sprintf(joinFile, "1MB"))
	first := s.Work(worker.Options{})
	s.Publish("a", `{"id":1,"pad":"`+strings.Repeat("x", 100_000)+`"}`)
	s.Publish("b", numbered(12, `{"id":1,"n":#}`)...)
	s.Await("the output is full", func(r *status.Report) bool { return r.Blocked != "" })
	first.Crash()

	m := serving(s.command("worker", "run", "--id", "next", "--no-create", "--http", "127.0.0.1:0").start())
	s.Await("the next worker has run for a while", func(r *status.Report) bool {
		if r.Health != status.Blocked {
			t.Fatalf("during the restart:\n%s", r.Text())
		}
		return r.Shards[0].Owner == "next" && r.Phase == nil
	})
	tab := openMonitoringTab(t, m.url)
	wrong := []string{"API error", "keep", "add workers"}
	tab.shows("#notices", "JOIN_pairs_OUT has reached its max_bytes of 1.0 MB.", "worker apply -c FILE,")
	tab.lacks("#notices", wrong...)
	tab.photograph("full-output")
	printed(s, "status").has("max_bytes of 1.0 MB", "worker apply").lacks(wrong...)

	s.file = writeFile(t, "join.yaml", fmt.Sprintf(joinFile, "10MB"))
	s.command("worker", "apply").start().exits(0)
	tab.shows("#totals", "Rows 12")
	tab.shows("#health", "OK")
}

func TestMonitoringToolsAFullStorageSilencesNoWorker(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	limit := func(bytes int64) {
		testkit.Must(t, fx.Server.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{
			"": {MaxMemory: -1, MaxStore: bytes, MaxStreams: -1, MaxConsumers: -1, MaxAckPending: -1, MemoryMaxStreamBytes: -1, StoreMaxStreamBytes: -1},
		}))
	}
	s := site{fx.Create(monitoredJoin), t, writeFile(t, "join.yaml", monitoredJoin)}
	ash := startMonitored(s, "--id", "ash")
	tab := openMonitoringTab(t, ash.url)
	monitoredRows(s, 1)
	tab.shows("#totals", "Rows 1")
	limit(1)
	tab.shows("#notices", "JetStream storage is full.")
	tab.shows("#workers", "ash 2 shards")
	tab.lacks("body", "fell silent", "no owner", "API error")
	printed(s, "status").has("workers: ash", "no_room").lacks("fell silent", "no_worker")

	ash.kill()
	tab = openMonitoringTab(t, serving(s.command("worker", "run", "--id", "birch", "--http", "127.0.0.1:0").start()).url)
	tab.shows("#notices", "JetStream storage is full.")

	limit(-1)
	tab.shows("#health", "OK")
	tab.shows("#events", "ash fell silent")
	tab.lacks("#events", "birch fell silent")
}

func TestMonitoringToolsADeletedBucketIsMadeAgain(t *testing.T) {
	t.Parallel()
	const joinFile = `{name: pairs, shards: 1, sources: {orders: {from: {subject: orders, create: true}}}, tables: {customers: {bucket: crm, by: customer}}}`
	fx := testkit.Serve(t, nil)
	makeBucket := func() {
		bucket, err := fx.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "crm"})
		testkit.Must(t, err)
		_, err = bucket.PutString(t.Context(), "1", `{"name":"Ada"}`)
		testkit.Must(t, err)
	}
	makeBucket()
	s := site{fx.Create(joinFile), t, writeFile(t, "join.yaml", joinFile)}
	overview, page := withOverview(s, joinFile)
	page.shows("#tables", "1 key")

	testkit.Must(t, s.JS.DeleteKeyValue(t.Context(), "crm"))
	page.shows("#notices", "table customers from bucket crm: the bucket has been deleted.", "make the bucket again, as with nats kv add crm,")
	overview.shows("#card-pairs", "Make the bucket again,")
	printed(s, "status").has("make the bucket again").lacks("delete the join", "worker delete")

	restarted := openMonitoringTab(t, serving(s.command("worker", "run", "--http", "127.0.0.1:0").start()).url)
	restarted.shows("#notices", "make the bucket again,")

	makeBucket()
	s.Publish("orders", `{"customer":1}`)
	page.shows("#totals", "Rows 1")
}

func TestMonitoringToolsAChainLeadsToItsFirstCause(t *testing.T) {
	t.Parallel()
	files := []string{
		"{name: third, shards: 1, key: id, sources: {rows: {from: {join: second}}, more: {from: {subject: more3, create: true}}}}",
		"{name: second, shards: 1, key: id, sources: {rows: {from: {join: first}}, more: {from: {subject: more2, create: true}}}}",
		pairNamed("first", "shards: 2"),
	}
	fx := testkit.Serve(t, nil)
	for _, file := range slices.Backward(files) {
		fx.Create(file)
	}
	s := folderSite(t, fx, files...)
	m := serving(s.command("worker", "run", "--shard", "0", "--http", "127.0.0.1:0").start())
	const cause = "through join second, because join first is blocked: no worker owns shard 1"
	overview, page := openMonitoringTab(t, m.url), openMonitoringTab(t, m.url+"/joins/third/")
	page.shows("#notices", cause+".", "Go to first", "for join first: check the workers' --shard flags and logs")
	overview.shows("#card-third", cause+".")
	overview.shows("#joins > :first-child", "first Blocked")
	overview.photograph("chain")
	printed(s, "status").has(cause)
	printed(s, "list").has("third degraded 1 0 0 0 0 join_behind (first)")

	page.click("#notices a")
	page.shows("#name", "first")
	overview.click("#card-third .problems a")
	overview.shows("#name", "first")
}
