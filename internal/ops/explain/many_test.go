package explain_test

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestAnArrayAndTheLookupsInsideIt(t *testing.T) {
	t.Parallel()
	b := testkit.Serve(t, nil)
	_, err := b.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "IN", Subjects: []string{"a", "t", "p"}})
	testkit.Must(t, err)
	b = b.Create(`{name: j, shards: 4, sources: {a: {from: a}}, tables: {
  t: {from: t, key: k, many: order, by: 'a:id', delete_when: gone, wait: 0s}, p: {from: p, key: k, by: 't:product', wait: 0s}}}`)
	_, err = b.JS.Publish(t.Context(), "p", []byte(`{"k":"known"}`))
	testkit.Must(t, err)
	change(t, b, `{"k":10,"order":1,"product":"known"}`, `{"k":11,"order":1,"product":"unknown"}`, `{"k":12,"order":1}`, `{"k":13,"order":1}`,
		`{"k":1,"order":2}`, `{"k":12,"order":2}`, `{"k":13,"gone":true}`)
	b.Publish("a", `{"id":1}`)
	work(b, 1)

	tells(t, b, "1", all, "  joined\n", `looked up: t "1", as stored`, `p "unknown", not found`,
		`table t now has "1"`, `{"k":10,`, `{"k":11,`, `table p now has nothing for "unknown"`)
	const left = "  took the record out of this array"
	tells(t, b, "1", explain.Options{Table: "t"}, ": 6 changes", "  applied\n", left, left, `table t now has "1"`)
}

func TestTheLookupsOfAWindowsRow(t *testing.T) {
	t.Parallel()
	b := testkit.Serve(t, nil)
	_, err := b.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "IN", Subjects: []string{"a", "t", "p"}})
	testkit.Must(t, err)
	b = b.Create(`{name: j, shards: 2, key: id, window: 100ms, select: [t], sources: {a: {from: a}}, tables: {
  t: {from: t, key: k, many: order, by: id, wait: 0s}, p: {from: p, key: k, by: 't:product', wait: 0s}}}`)
	change(t, b, `{"k":10,"order":1,"product":"unknown"}`)
	b.Publish("a", `{"id":1}`)
	b.Work(worker.Options{})
	b.Await("the window has given its row", func(r *status.Report) bool { return r.Rows == 1 })
	tells(t, b, "1", all, `gave the row {"t":[]}`, `  looked up: t "1", as stored`, `p "unknown", not found`)
}
