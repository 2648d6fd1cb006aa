package worker_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// viewWatch follows a view's output stream.
type viewWatch struct {
	*testkit.Fixture
	t     *testing.T
	given int
}

// expect waits until the view has the rows, and returns what it has given since the last call. It fails the
// test if a row has ever repeated the last, or if a row that did not exist was removed.
func (w *viewWatch) expect(want map[string]string) (news []string) {
	w.t.Helper()
	var rows map[string]string
	defer func() {
		if w.t.Failed() {
			w.t.Logf("the rows are %v, want %v", rows, want)
		}
	}()
	var given []string
	testkit.Eventually(w.t, "the view has its rows", func() bool {
		rows, given = map[string]string{}, nil
		for _, e := range w.Output(subjects.Rows(w.Spec.Name)) {
			key := strings.Join(e.Header[names.KeyHeader], "")
			if rows[key] == string(e.Data) {
				w.t.Fatalf("key %s is given as %q twice", key, e.Data)
			}
			if rows[key], given = string(e.Data), append(given, string(row.Text(e.Header, e.Data))); len(e.Data) == 0 {
				delete(rows, key)
			}
		}
		return maps.Equal(rows, want)
	})
	news, w.given = given[w.given:], len(given)
	slices.Sort(news)
	return news
}

func TestViewOverSubjectsABucketAndAJoinThroughAReloadAndACrash(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	customers, err := fx.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "CUSTOMERS"})
	testkit.Must(t, err)
	_, err = fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "SHOP", Subjects: []string{"shop.*"}})
	testkit.Must(t, err)
	publish := func(subject, format string, args ...any) {
		_, err := fx.JS.Publish(t.Context(), subject, fmt.Appendf(nil, format, args...))
		testkit.Must(t, err)
	}
	fx.Create("{name: paid, shards: 2, key: order, sources: {payments: {}}, select: [order, amount]}").Work(worker.Options{})
	payments := *fx

	const orders = 12
	want := map[string]string{}
	set := func(id int, lines, paid string) string {
		want[fmt.Sprint(id)] = fmt.Sprintf(`{"id":%d,"name":"c%[1]d","lines":[%s],"paid":%s}`, id, lines, paid)
		return want[fmt.Sprint(id)]
	}
	for id := range orders {
		publish("shop.orders", `{"op":"r","after":{"id":%d,"customer":%[1]d}}`, id)
		publish("shop.lines", `{"id":%d,"order":%[1]d}`, id)
		publish(fmt.Sprint("$KV.CUSTOMERS.", id), `{"name":"c%d"}`, id)
		payments.Publish("payments", fmt.Sprintf(`{"order":%d,"amount":1}`, id))
		set(id, fmt.Sprint(id), "1")
	}
	payments.AwaitSettled(orders)
	w := &viewWatch{t: t, Fixture: fx.Create(`
name: docs
shards: 3
tables:
  orders: {from: shop.orders, format: debezium, key: id}
  lines: {from: shop.lines, key: id, many: order, delete_when: gone}
  customers: {bucket: CUSTOMERS, by: orders:customer}
  paid: {from: {join: paid}, key: order, by: id, optional: true}
select: [id, customers:name, lines:id as lines, paid:amount as paid]
`)}
	first := w.Work(worker.Options{})
	if given := w.expect(want); len(given) != orders {
		t.Fatalf("the load gave %q, want only the final rows", given)
	}
	gives := func(what string, rows ...string) {
		t.Helper()
		if got := w.expect(want); !slices.Equal(got, slices.Sorted(slices.Values(rows))) {
			t.Fatalf("%s gave %q, want %q", what, got, rows)
		}
	}

	payments.Publish("payments", `{"order":2,"amount":5}`)
	gives("another join's row", set(2, "2", "5"))

	bucket, err := fx.JS.Stream(t.Context(), "KV_"+customers.Bucket())
	testkit.Must(t, err)
	testkit.Must(t, bucket.Purge(t.Context(), jetstream.WithPurgeSubject("$KV.CUSTOMERS.3")))
	delete(want, "3")
	gives("a reload", `{"$removed":["3"]}`)

	for id := 4; id < orders; id++ { // most move to another shard
		publish("shop.lines", `{"id":%d,"order":0}`, id)
		if set(id, "", "1"); id == 8 {
			first.Crash()
		}
	}
	publish("shop.lines", `{"id":5,"gone":true}`)
	set(0, "0,4,6,7,8,9,10,11", "1")
	w.Work(worker.Options{})
	w.expect(want)
	if view := w.Status().View; view.Rows != orders-1 || view.Lacking != 1 || view.Removals != 1 || int(view.Given) != w.given-1 {
		t.Errorf("the status has %+v after %d rows and removals", view, w.given)
	}
}
