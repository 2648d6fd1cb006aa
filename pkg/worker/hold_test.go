package worker_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// logOf returns all that is in the log of a join of one shard.
func logOf(t *testing.T, fx *testkit.Fixture) string {
	t.Helper()
	bounds, err := fx.Store.Shard(0).Bounds(t.Context())
	testkit.Must(t, err)
	var text strings.Builder
	for e, err := range fx.Store.Shard(0).Scan(t.Context(), 1, bounds.Last) {
		testkit.Must(t, err)
		text.Write(e.Data)
	}
	return text.String()
}

func TestHoldKeepsOtherFieldsOutOfLogsRowsAndLetters(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"struct","fields":[{"type":"struct","field":"after","fields":[{"field":"secret","type":"string"},` +
		`{"field":"v","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"0"}}]}]}`
	plain := func(id, v int) string { return fmt.Sprintf(`{"secret":"s","id":%d,"v":%d}`, id, v) }
	event := func(id, v int) string {
		return fmt.Sprintf(`{"schema":%s,"payload":{"op":"u","before":{"secret":"s"},"after":{"secret":"s","id":%d,"v":%q}}}`, schema, id, []string{"AA==", "AQ==", "Ag=="}[v])
	}
	for name, c := range map[string]struct {
		a, b     string
		body     func(id, v int) string
		straight bool
	}{
		"fed":             {body: plain},
		"fed events":      {a: "format: debezium,", body: event},
		"routed":          {a: "from: {subject: a, create: true},", b: "from: {subject: b, create: true}", body: plain},
		"routed events":   {a: "from: {subject: a, create: true}, format: debezium,", b: "from: {subject: b, create: true}", body: event},
		"straight":        {body: plain, straight: true},
		"straight events": {a: "format: debezium,", body: event, straight: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := testkit.New(t, fmt.Sprintf(`{name: j, key: id, shards: 1, select: ["a:*", double],
  sources: {a: {%s hold: [v], compute: {double: 2 * v}, where: v > 0, dedupe: v}, b: {%s}}}`, c.a, c.b))
			// The records are filtered, kept, repeated, and a second one for the key.
			for _, body := range []string{c.body(1, 0), c.body(1, 1), c.body(1, 1), c.body(1, 2)} {
				if !c.straight {
					fx.Publish("a", body)
					continue
				}
				_, err := fx.JS.Publish(t.Context(), names.In("j", 0, "a"), []byte(body))
				testkit.Must(t, err)
			}
			first := fx.Work(worker.Options{})
			fx.AwaitIn(4)
			first.Stop()
			fx.Publish("b", `{"id":1}`)
			fx.Work(worker.Options{})
			fx.AwaitSettled(5)

			if rows := fx.Rows(); !slices.Equal(rows, []string{`{"a":{"id":1,"v":1},"double":2}`}) {
				t.Errorf("got the rows %s", rows)
			}
			if dead := fx.Dead(); len(dead) != 1 || string(dead[0].Record) != `{"id":1,"v":2}` {
				t.Errorf("got the letters %+v", dead)
			}
			if log := logOf(t, fx); strings.Contains(log, "secret") != c.straight {
				t.Errorf("the log has %s", log)
			}
			if c.b == "" {
				return
			}
			own, err := fx.Store.NATS.Stream(names.FromStream("j", "a")).Last(t.Context(), "a")
			if err != nil || string(own.Data) != c.body(1, 2) {
				t.Errorf("the user's stream has %s, %v", own.Data, err)
			}
		})
	}
}

func TestEachWithHoldLogsOnlyTheElements(t *testing.T) {
	t.Parallel()
	const elements = 1000
	for _, c := range []struct{ each, body string }{
		{"items as item", `{"note":%q,"items":[%s]}`},
		{"[bs as b, b.items as item]", `{"bs":[{"note":%q,"items":[%s]}]}`},
	} {
		fx := testkit.New(t, `{name: j, select: [item.n], output: {pack: 1000}, sources: {a: {from: {subject: a, create: true}, each: `+c.each+`, hold: item.n}}}`)
		body := fmt.Sprintf(c.body, strings.Repeat("x", 400_000), strings.Repeat(`{"n":1},`, elements-1)+`{"n":1}`)
		fx.Publish("a", body, body)
		fx.Work(worker.Options{})
		fx.Await("every element is a row", func(r *status.Report) bool { return r.Rows == 2*elements })
		if size := len(logOf(t, fx)); size > 2*elements*30 {
			t.Errorf("%s: the log has %d bytes", c.each, size)
		}
	}
}

func TestHoldOfProtobuf(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	fleet, err := jointest.Start(ctx, loadOrders(t, strings.Replace(orderJoin, "format:", "hold: kept, format:", 1), "string kept = 2; string secret = 3;"))
	testkit.Must(t, err)
	defer fleet.Close()
	fleet.AddWorker(worker.Options{})
	testkit.Must(t, fleet.Publish(ctx, "a", order(t, 7)+"\x12\x01k\x1a\x01s"))
	testkit.Must(t, fleet.Publish(ctx, "b", `{"id":7}`))
	if row, err := fleet.NextRow(ctx); row != `{"a":{"id":7,"kept":"k"},"b":{"id":7}}` {
		t.Errorf("got %s, %v", row, err)
	}
}

func TestHoldInAChain(t *testing.T) {
	t.Parallel()
	first := testkit.New(t, `{name: first, select: [id, v, secret], sources: {a: }}`)
	second := new(*first).Create(`{name: second, sources: {rows: {from: {join: first}, hold: [v]}}}`)
	first.Work(worker.Options{})
	second.Work(worker.Options{})
	first.Publish("a", `{"id":1,"v":2,"secret":3}`)
	second.AwaitSettled(1)
	if rows, log := second.Rows(), logOf(t, second); !slices.Equal(rows, []string{`{"rows":{"v":2}}`}) || strings.Contains(log, "secret") {
		t.Errorf("got the rows %s from the log %s", rows, log)
	}
}

func TestHoldIsFixed(t *testing.T) {
	t.Parallel()
	file := func(hold string) string { return `{name: j, key: id, shards: 1, sources: {a: {` + hold + `}, b: }}` }
	fx := testkit.New(t, file("hold: [v, w]"))
	for hold, refused := range map[string]bool{"hold: [w, v]": false, "hold: [v]": true, "hold: [v, w, x]": true, "": true} {
		changed := testkit.Spec(t, file(hold))
		p, err := plan.Make(t.Context(), fx.JS, changed, plan.Options{})
		testkit.Must(t, err)
		_, err = feed.New(t.Context(), fx.JS, changed, feed.Options{})
		if p.Refused != refused || (err != nil) != refused || refused && !strings.Contains(err.Error(), "sources.a.hold: [v, w]") {
			t.Errorf("%q: the plan is %+v, and a feeder says %v", hold, p, err)
		}
	}
}
