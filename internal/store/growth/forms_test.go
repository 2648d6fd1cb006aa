package growth_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// origin returns an input's from, if the test's join is to have one.
func origin(file, input string) string {
	if file != routed {
		return ""
	}
	return "from: {subject: in." + input + ", create: true}, "
}

func TestOpenWindowsGoOn(t *testing.T) {
	bothWays(t, func(t *testing.T, file string) {
		fx, _ := started(t, "name: j\nkey: id\nshards: 2\nwindow: 1h\nlateness: 0s\nidle: 1h\ncompute: {n: len(a)}\nselect: [id, n]\n"+
			"sources: {a: {"+origin(file, "a")+"time: at}}")
		const early, later = `,"at":"2020-01-01T00:10:00Z"`, `,"at":"2020-01-01T01:10:00Z"`
		fx.Publish("a", records(0, 30, early)...)
		grow(t, fx, 4)
		publishBy(t, fx, 2, "a", records(0, 30, early)...)
		publishBy(t, fx, 4, "a", records(0, 30, early)...)
		publishBy(t, fx, 4, "a", records(0, 30, later)...)
		awaitRows(t, fx, records(0, 30, `,"n":3`))
	})
}

// TestViewGivesOnlyWhatChanges also moves each line to another order, which is mostly in another shard.
func TestViewGivesOnlyWhatChanges(t *testing.T) {
	bothWays(t, func(t *testing.T, file string) {
		const orders = 20
		fx, _ := started(t, "name: j\nshards: 2\nsettle: 10ms\ncompute: {n: 'sum(lines, .n)'}\nselect: [id, n, 'kinds:v as v']\noutput: {subject: '$KV.DOCS.{id}', create: true}\ntables:\n"+
			"  orders: {"+origin(file, "orders")+"key: id, delete_when: gone}\n"+
			"  lines: {"+origin(file, "lines")+"key: id, many: order}\n"+
			"  kinds: {"+origin(file, "kinds")+"key: kind, by: 'orders:kind'}")
		holds := func(want []string) {
			t.Helper()
			slices.Sort(want)
			testkit.Eventually(t, "the bucket has "+want[0]+" and the rest", func() bool { return slices.Equal(values(t, fx, "DOCS", orders), want) })
		}
		fx.Publish("lines", records(0, orders, `,"order":#,"n":#`)...)
		fx.Publish("orders", records(0, orders, `,"kind":"x"`)...)
		fx.Publish("kinds", `{"kind":"x","v":1}`)
		holds(records(0, orders, `,"n":#,"v":1`))
		given := len(fx.Rows())

		grow(t, fx, 6)
		fx.Publish("kinds", `{"kind":"x","v":2}`)
		holds(records(0, orders, `,"n":#,"v":2`))
		if now := len(fx.Rows()); now != given+orders {
			t.Errorf("growing and one change of every row have given %d rows, want %d", now-given, orders)
		}

		var want []string
		for id := range orders - 1 {
			fx.Publish("lines", fmt.Sprintf(`{"id":%d,"order":%d,"n":%d}`, id, id+1, 100+id))
			want = append(want, fmt.Sprintf(`{"id":%d,"n":%d,"v":2}`, id+1, 100+id))
		}
		fx.Publish("lines", fmt.Sprintf(`{"id":%d,"order":0,"n":1}`, orders-1))
		publishBy(t, fx, 2, "orders", `{"id":0,"gone":true}`)
		holds(want)
		fx.Await("each row is counted once", func(r *status.Report) bool { return r.View.Rows == orders-1 })
	})
}

// values returns, in order, what a bucket has for the keys from 0 up to a number.
func values(t *testing.T, fx *testkit.Fixture, bucket string, keys int) (all []string) {
	for key := range keys {
		if e, err := fx.Store.NATS.Stream("KV_"+bucket).Last(t.Context(), names.BucketSubject(bucket, fmt.Sprint(key))); err == nil && len(e.Data) > 0 {
			all = append(all, strings.TrimSpace(string(e.Data)))
		}
	}
	slices.Sort(all)
	return all
}
