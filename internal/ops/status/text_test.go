package status_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestText(t *testing.T) {
	t.Parallel()
	report := status.Report{
		Join: "shop", File: "0a1b2c3d", Time: time.Date(2024, 3, 4, 10, 0, 0, 0, time.UTC), Workers: []string{"w1", "w2"},
		TotalBacklog: 47, DeadLetters: 7,
		Totals: status.Totals{Rows: 1200, Backlog: 7, Waiting: 3, DeadRows: map[record.Reason]uint64{record.Invalid: 2}, Sources: []status.Source{
			{Name: "orders", In: 1208, Waiting: 3, Joined: 1200, Dead: map[record.Reason]uint64{record.NoKey: 1, record.TimedOut: 4}, Recent: status.Recent{Settled: 100, TimedOut: 3}},
			{Name: "payments", In: 1203, Joined: 1200, Dropped: 2, Lost: 1},
		}},
		Shards: []status.Shard{
			{Shard: 0, Owner: "w1", OldestSeconds: 62.5, Totals: status.Totals{Waiting: 3, HeldBytes: 2000, Rows: 1200}},
			{Shard: 1, Owner: "w2", Stopped: "entry 5 was deleted", Totals: status.Totals{Backlog: 7}},
			{Shard: 2},
		},
		Router: &status.Router{Owner: "w1", Backlog: 40, Sources: []status.RouterSource{
			{Name: "orders", Stream: "ORDERS", Backlog: 40},
			{Name: "payments", Stream: "PAYMENTS", Missed: 9},
		}},
	}
	health.Diagnose(&report, report.Time)
	const want = `join shop at 2024-03-04T10:00:00Z
file: 0a1b2c3d
workers: w1, w2
rows: 1,200 (and 2 dead), backlog: 47 (40 at the router, 7 in the logs), waiting: 3, dead letters: 7

SHARD  OWNER         BACKLOG  WAITING  OLDEST  HELD    ROWS
0      w1            0        3        1m2s    2.0 kB  1,200
1      w2 (stopped)  7        0        -       0 B     0
2      -             0        0        -       0 B     0

SOURCE    IN     WAITING  JOINED  DROPPED  DEAD
orders    1,208  3        1,200   0        5 (4 timeout, 1 no_key)
payments  1,203  0        1,200   2        0

SOURCE    STREAM    ROUTER  BACKLOG  MISSED
orders    ORDERS    w1      40       0
payments  PAYMENTS  w1      0        9

rows that became dead letters after their records had joined: 2 (2 invalid)
source orders: lately, 3 of 100 records timed out
source payments: outside damage destroyed 1 of its waiting records
source payments: stream PAYMENTS deleted 9 of its messages before the router read them: raise its limits

health: blocked
shard_stopped: shard 1 has stopped: entry 5 was deleted
  to go on, and learn what is lost: worker resume -c FILE --shard 1
unowned: no worker owns shard 2
  check the workers' --shard flags and logs
`
	if got := report.Text(); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestRouterShowsUnreadAndDeletedStreams(t *testing.T) {
	t.Parallel()
	b := testkit.Serve(t, nil)
	for _, name := range []string{"a", "b"} {
		_, err := b.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: name})
		testkit.Must(t, err)
	}
	b.Create("{name: j, key: id, shards: 1, sources: {a: {from: {subject: a}}, b: {from: {subject: b}}}}")
	b.Publish("a", `{"id":1}`, `{"id":2}`)
	testkit.Must(t, b.JS.DeleteStream(t.Context(), "b"))
	report := b.Status()
	if report.Router.Sources[0].Backlog != 2 || !strings.Contains(report.Text(), "source b from stream b: the stream has been deleted") {
		t.Errorf("got:\n%s", report.Text())
	}
}
