package feed_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// Orders go by a computed key, by which users is divided. prices is copied.
const shop = `
name: j
shards: 4
sources:
  orders: {key: who, compute: {who: lower(email)}, FROM}
tables:
  users: {key: $header.Email, by: who, wait: 0s, optional: true, FROM}
  prices: {key: sku, by: orders:sku, wait: 0s, optional: true, delete_when: gone == true, FROM}
select: [orders:n, users:name, prices:price]`

func TestEachRecordSeesTheChangesBeforeIt(t *testing.T) {
	t.Parallel()
	routed := shop
	for _, subject := range []string{"orders", "users", "prices"} {
		routed = strings.Replace(routed, "FROM", "from: {subject: "+subject+", create: true}", 1)
	}
	for name, joinFile := range map[string]string{"direct": strings.ReplaceAll(shop, ", FROM", ""), "routed": routed} {
		for _, pack := range []int{1, 100} {
			t.Run(fmt.Sprint(name, " ", pack), func(t *testing.T) {
				t.Parallel()
				fx := testkit.New(t, joinFile)
				feeder, err := feed.New(t.Context(), fx.JS, fx.Spec, feed.Options{Pack: pack})
				testkit.Must(t, err)
				var records []feed.Record
				var want []string
				step := func(user, price, row string) {
					records = append(records, record("prices", `{"sku":"A","price":0}`), record("prices", price))
					for u := range 8 {
						records = append(records, feed.Record{Source: "users", Data: []byte(user), Header: nats.Header{"Email": {fmt.Sprint("u", u)}}})
					}
					for u := range 8 {
						records = append(records, record("orders", fmt.Sprintf(`{"n":%d,"email":"U%d","sku":"A"}`, len(want), u)))
						want = append(want, fmt.Sprintf(`{"n":%d,%s}`, len(want), row))
					}
				}
				step(`{"name":"a"}`, `{"sku":"A","price":1}`, `"name":"a","price":1`)
				step(``, `{"sku":"A","gone":true}`, `"name":null,"price":null`)
				step(`{"name":"b"}`, `{"sku":"A","price":2}`, `"name":"b","price":2`)
				testkit.Must(t, feeder.Publish(t.Context(), records...))

				fx.Work(worker.Options{})
				testkit.Eventually(t, "every order has a row", func() bool { return len(fx.Rows()) >= len(want) })
				got := slices.Sorted(slices.Values(fx.Rows()))
				if slices.Sort(want); !slices.Equal(got, want) || len(fx.Dead()) > 0 {
					t.Errorf("got %d dead letters, and the rows\n%v\nwant\n%v", len(fx.Dead()), got, want)
				}
			})
		}
	}
}

func TestACopiedChangeThatIsSentAgainIsStoredOnceInEachShard(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, strings.ReplaceAll(shop, ", FROM", ""))
	change := feed.Record{Source: "prices", Data: []byte(`{"sku":"A"}`), Header: nats.Header{jetstream.MsgIDHeader: {"prices-1"}}}
	testkit.Must(t, fx.Feeder.Publish(t.Context(), change, change))
	for shard := range fx.Spec.Shards {
		log, err := fx.Store.Shard(shard).Bounds(t.Context())
		if testkit.Must(t, err); log.Last != 1 {
			t.Errorf("shard %d has %d messages, want 1", shard, log.Last)
		}
	}
	if err := fx.Feeder.Publish(t.Context(), record("prices", `[{"sku":"A"},{"sku":"B"}]`)); err == nil || !strings.Contains(err.Error(), "a Record of its own") {
		t.Errorf("an array of changes gave %v", err)
	}
}

func TestWhatMustNotBeFedIsRefused(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	_, err := feed.New(t.Context(), fx.JS, testkit.Spec(t, "{name: j, key: id, sources: {a: {each: items as item}, b: {}}}"), feed.Options{})
	if _, badFile := errors.AsType[*join.Error](err); !badFile || !strings.Contains(err.Error(), "each needs from") {
		t.Errorf("each without from gave %v", err)
	}

	_, err = fx.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "USERS"})
	testkit.Must(t, err)
	fx.Create("{name: j, shards: 1, sources: {a: {from: {join: first}}}, tables: {users: {bucket: USERS, by: id}}}")
	for source, want := range map[string]string{"users": "which jetjoin never writes", "a": "which only that join writes"} {
		if err := fx.Feeder.Publish(t.Context(), record(source, "{}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", source, err)
		}
	}
}
