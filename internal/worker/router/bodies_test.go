package router_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func publish(t *testing.T, fx *testkit.Fixture, subject string, header nats.Header, body string) {
	t.Helper()
	_, err := fx.JS.PublishMsg(t.Context(), &nats.Msg{Subject: subject, Header: header, Data: []byte(body)})
	testkit.Must(t, err)
}

func sortedRows(fx *testkit.Fixture) string {
	return strings.Join(slices.Sorted(slices.Values(fx.Rows())), " ")
}

func TestMessagesAsProducersSendThem(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, a, b string }{
		"routed": {file("shards: 4"), "a.x", "b.x"},
		"direct": {"name: j\nkey: id\nselect: [id]\nshards: 1\nsources: {a: {}, b: {}}", "join.j.in.0.a", "join.j.in.0.b"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t).Create(c.file)
			publish(t, fx, c.a, nil, "\ufeff{\"id\":1}")
			publish(t, fx, c.a, nats.Header{"Content-Type": {"application/jsonl"}}, "{\"id\":2}\n{\"id\":3}\n")
			publish(t, fx, c.a, nats.Header{"Content-Type": {"application/ndjson"}}, "{\"id\":4}\n{\"id\":5}")
			publish(t, fx, c.a, nil, "{\"id\":6}\noops\n{\"id\":7}")
			publish(t, fx, c.a, nil, "{\n  \"id\": 8\n}\n")
			first := fx.Work(worker.Options{})
			fx.AwaitIn(9)
			first.Stop() // so that the next owner replays them
			fx.Work(worker.Options{})
			publish(t, fx, c.b, nil, `[{"id":1},{"id":2},{"id":3},{"id":4},{"id":5},{"id":6},{"id":7},{"id":8}]`)
			fx.AwaitSettled(17)
			equal(t, "rows", sortedRows(fx), `{"id":1} {"id":2} {"id":3} {"id":4} {"id":5} {"id":6} {"id":7} {"id":8}`)
			if dead := fx.Dead(); len(dead) != 1 || string(dead[0].Raw) != "oops" {
				t.Errorf("dead letters: %+v", dead)
			}
		})
	}
}

func TestTextRepliesJoinByAHeader(t *testing.T) {
	t.Parallel()
	fx := serve(t).Create("name: j\nshards: 2\nsources: {a: {from: a.x, key: id}, b: {from: b.x, key: $header.Request-Id, format: text}}")
	fx.Work(worker.Options{})
	produce(t, fx, "a.x", 0, 1, 2)
	for id, body := range []string{"", "{\"ok\":1}\n{}", "\xff\x00"} {
		publish(t, fx, "b.x", nats.Header{"Request-Id": {fmt.Sprint(id)}, "Content-Type": {"application/x-ndjson"}}, body)
	}
	fx.AwaitSettled(6)
	equal(t, "rows", sortedRows(fx), `{"a":{"id":0},"b":{"body":""}} {"a":{"id":1},"b":{"body":"{\"ok\":1}\n{}"}} {"a":{"id":2},"b":{"raw":"/wA="}}`)
}

func TestMarkersAreFilteredOnceThroughACrash(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	ctx := t.Context()
	kv, err := fx.JS.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "K", LimitMarkerTTL: time.Minute})
	testkit.Must(t, err)
	fx.Create("name: j\nkey: id\nshards: 4\nsources: {a: {from: $KV.K.>}, b: {from: b.x}}")
	first := fx.Work(worker.Options{})
	awaitFiltered := func(n uint64) {
		fx.Await("the markers are counted", func(r *status.Report) bool { return r.Sources[0].Filtered >= n })
	}
	_, err = kv.Put(ctx, "one", []byte(`{"id":1}`))
	testkit.Must(t, err)
	fx.AwaitIn(1)
	testkit.Must(t, kv.Delete(ctx, "one"))
	testkit.Must(t, kv.Purge(ctx, "other"))
	_, err = kv.Create(ctx, "two", []byte("[]"), jetstream.KeyTTL(time.Second)) // no record, in case it expires unread
	testkit.Must(t, err)
	awaitFiltered(3)
	first.Crash()

	fx.Work(worker.Options{}) // whose router reads the markers again, for the shards that got none
	testkit.Must(t, kv.Delete(ctx, "last"))
	awaitFiltered(4)
	produce(t, fx, "b.x", 1)
	report := fx.AwaitSettled(6)
	a := report.Sources[0]
	equal(t, "in, joined and filtered", [3]uint64{a.In, a.Joined, a.Filtered}, [3]uint64{5, 1, 4})
	equal(t, "dead letters", len(fx.Dead()), 0)
	mentions(t, strings.Join(strings.Fields(report.Text()), " "), "DROPPED FILTERED DEAD a 5 0 1 0 4 0")
}
