package view

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

type byKey = map[string]string

const ordersFile = `
name: docs
shards: 1
tables:
  orders: {key: id, delete_when: gone}
  customers: {key: id, by: orders:customer}
select: [id, customers:name]
`

func TestABurstGivesOneRowEachSettle(t *testing.T) {
	t.Parallel()
	c := newCluster(t, ordersFile, inMemory)
	c.send("orders", `{"id":1,"customer":7}`)
	for n := range 8 {
		c.send("customers", fmt.Sprintf(`{"id":7,"name":%d}`, n))
		c.pass(30 * time.Millisecond)
	}
	c.send("orders", `{"id":2,"customer":7}`, `{"id":2,"gone":true}`)
	c.pass(time.Second)
	if want := []string{`100ms 1={"id":1,"name":3}`, `220ms 1={"id":1,"name":7}`}; !slices.Equal(c.given, want) {
		t.Errorf("got %q, want %q", c.given, want)
	}
	if next, waits := c.shards[0].NextTick(); waits {
		t.Errorf("a view at rest asks for a tick at %s", next)
	}
}

func TestALoadGivesNoRowAndAReloadOnlyThoseThatDiffer(t *testing.T) {
	t.Parallel()
	c := newCluster(t, ordersFile+"settle: 0s\n", inMemory)
	for id := range 3 {
		c.load("orders", "", fmt.Sprintf(`{"id":%d,"customer":%[1]d}`, id))
		c.load("customers", "", fmt.Sprintf(`{"id":%d,"name":"a"}`, id))
	}
	if c.shards[0].Tick(time.Time{}); c.given != nil {
		t.Fatalf("the load gave %q", c.given)
	}
	c.pass(0)
	c.shards[0].ClearTable("customers")
	c.send("customers", `{"id":0,"name":"a"}`, `{"id":1,"name":"b"}`)
	c.pass(time.Second)
	want := []string{`0s 0={"id":0,"name":"a"}`, `0s 1={"id":1,"name":"a"}`, `0s 2={"id":2,"name":"a"}`, `1ns 1={"id":1,"name":"b"}`, `1ns 2 removed`}
	if !slices.Equal(c.given, want) {
		t.Errorf("got %q, want %q", c.given, want)
	}
}

func TestARowThatFailsIsRemovedWithOneLetter(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "name: v\nshards: 1\ntables:\n  t: {key: id}\ncompute:\n  twice: t.n * 2\nselect: [twice, t:pad]\n", inMemory)
	c.shards[0].LimitRows(40)
	step := func(change string, want byKey) {
		t.Helper()
		c.send("t", change)
		c.expect(want)
		c.restart()
	}
	step(`{"id":1,"n":1}`, byKey{"1": `{"twice":2,"pad":null}`})
	step(`{"id":1,"n":"x"}`, byKey{})
	step(`{"id":1,"n":"y"}`, byKey{})
	step(`{"id":1,"n":2}`, byKey{"1": `{"twice":4,"pad":null}`})
	long := `{"id":1,"n":2,"pad":"` + strings.Repeat("x", 30) + `"}`
	step(long, byKey{})
	if want := []string{`1 invalid {"id":1,"n":"x"}`, "1 too_large " + long}; !slices.Equal(c.letters, want) || c.counts() != (tablestats.View{Failed: 1}) {
		t.Errorf("the letters are %q, want %q; the counts are %+v", c.letters, want, c.counts())
	}
	c.shards[0].LimitRows(100)
	c.expect(byKey{"1": `{"twice":4,"pad":"` + strings.Repeat("x", 30) + `"}`})
}

func TestArraysNest(t *testing.T) {
	t.Parallel()
	c := newCluster(t, `
name: v
tables:
  orders: {key: [shop, id]}
  lines: {key: id, many: [shop, order], fields: [sku], compute: {double: n * 2}}
  tiers: {key: id, by: orders:customer}
  prices: {key: [sku, tier], by: [lines:sku, tiers:tier], compute: {gross: net + 1}}
  makers: {key: id, by: prices:maker, optional: true}
  notes: {key: id, many: line, by: lines:id}
compute:
  total: sum(lines, .double * .prices.gross)
where: len(lines) > 0
select: [lines, lines:sku as skus, total]
`, inMemory)
	c.send("orders", `{"shop":"s","id":1,"customer":7}`)
	c.send("tiers", `{"id":7,"tier":"gold"}`)
	c.send("lines", `{"id":"b\"","shop":"s","order":1,"sku":"x","n":1}`, `{"id":"a","shop":"s","order":1,"sku":"unpriced","n":5}`)
	c.send("prices", `{"sku":"x","tier":"gold","net":2,"maker":3}`)
	c.send("notes", `{"id":2,"line":"b\""}`, `{"id":-1.5,"line":"b\""}`)
	row := `{"lines":[{"id":"b\"","shop":"s","order":1,"sku":"x","double":2,"prices":{"sku":"x","tier":"gold","net":2,"maker":3},"makers":%s,` +
		`"notes":[{"id":-1.5,"line":"b\""},{"id":2,"line":"b\""}]}],"skus":["x"],"total":6}`
	c.expect(byKey{"s,1": fmt.Sprintf(row, "null")})
	c.send("makers", `{"id":3}`)
	c.expect(byKey{"s,1": fmt.Sprintf(row, `{"id":3}`)})
	for order := 2; order < 10; order++ { // some are another shard's
		c.send("lines", fmt.Sprintf(`{"id":"b\"","shop":"s","order":%d,"sku":"x","n":1}`, order))
		c.expect(byKey{})
		c.send("lines", `{"id":"b\"","shop":"s","order":1,"sku":"x","n":1}`)
		c.expect(byKey{"s,1": fmt.Sprintf(row, `{"id":3}`)})
	}
}

func TestANestedTableReplacesAnElementsFieldOfItsName(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "name: v\ntables:\n  o: {key: id}\n  l: {key: id, many: o}\n  product: {key: id, by: l:product}\n", inMemory)
	c.send("o", `{"id":1}`)
	c.send("l", `{"product":5, "id":1,"o":1}`)
	c.send("product", `{"id":5}`)
	c.expect(byKey{"1": `{"o":{"id":1},"l":[{"id":1,"o":1,"product":{"id":5}}]}`})
}

func TestBucketsKeyedByValuesOrByEncodedKeys(t *testing.T) {
	t.Parallel()
	c := newCluster(t, `
name: v
tables:
  devices: {bucket: DEVICES, key: id}
  owners: {bucket: OWNERS, by: devices:owner}
  states: {bucket: STATES, by: id, optional: true}
  alarms: {bucket: ALARMS, many: device}
select: [devices:v, owners:name, states:value as state, alarms:level]
`, inMemory)
	c.load("devices", "$KV.DEVICES.first", `{"id":"d.1","v":1,"owner":"a@b"}`)
	c.load("devices", "$KV.DEVICES.second", `{"id":"d.1","v":2,"owner":"a@b"}`)
	c.expect(byKey{})
	c.load("owners", "$KV.OWNERS.a=40b", `{"name":"Ann"}`)
	c.load("alarms", "$KV.ALARMS.hot", `{"device":"d.1","level":3}`)
	c.expect(byKey{"d.1": `{"v":2,"name":"Ann","state":null,"level":[3]}`})
	c.load("states", "$KV.STATES.d=2E1", `on`)
	c.expect(byKey{"d.1": `{"v":2,"name":"Ann","state":"on","level":[3]}`})
	c.load("devices", "$KV.DEVICES.second", "")
	c.load("alarms", "$KV.ALARMS.hot", "")
	c.expect(byKey{"d.1": `{"v":1,"name":"Ann","state":"on","level":[]}`})
	if len(c.given) != 3 {
		t.Errorf("it gave %q, want three rows", c.given)
	}
}

func TestAChangeThatFailsOnlyWithItsEarlierValuesHasOneFate(t *testing.T) {
	t.Parallel()
	c := newCluster(t, `
name: v
shards: 4
tables:
  orders: {key: id}
  lines: {format: debezium, key: id, many: order, compute: {size: len(text) * n}}
select: [lines:size]
`, inMemory)
	const lines = 8 // of which some have the shard of their order, and some have not
	c.send("orders", `{"id":1}`)
	for id := range lines {
		c.send("lines", fmt.Sprintf(`{"op":"c","after":{"id":%d,"order":1,"n":1,"text":"long"}}`, id),
			fmt.Sprintf(`{"op":"u","after":{"id":%d,"order":1,"n":2,"text":"__debezium_unavailable_value"}}`, id))
		c.expect(byKey{"1": `{"size":[8]}`})
		c.send("lines", fmt.Sprintf(`{"op":"u","after":{"id":%d,"order":1,"n":"x","text":"__debezium_unavailable_value"}}`, id))
		c.expect(byKey{"1": `{"size":[]}`})
	}
	if len(c.letters) != lines || c.fates != c.sent {
		t.Errorf("%d changes have %d fates, and %d are dead letters, want %d", c.sent, c.fates, len(c.letters), lines)
	}
}

func TestCurrentSaysWhyAKeyHasNoRow(t *testing.T) {
	t.Parallel()
	c := newCluster(t, ordersFile+"where: orders.customer < 9\n", inMemory)
	c.send("orders", `{"id":1,"customer":7}`, `{"id":2,"customer":8}`, `{"id":3,"customer":9}`)
	c.pass(time.Second)
	c.send("customers", `{"id":7,"name":"Ann"}`)
	c.pass(time.Second)
	c.send("orders", `{"id":1,"customer":7,"unselected":1}`)
	c.pass(time.Second)
	c.restart()
	current := func(key string) Current { return c.shards[0].Current([]string{key}) }
	if got := current("1"); string(got.Row) != `{"id":1,"name":"Ann"}` || got.TouchedBy != nil ||
		*got.AlteredBy != (Change{Written, 1, record.Position{Seq: 4}, start.Add(time.Second).UnixNano(), "7"}) {
		t.Errorf("key 1: %+v, altered by %+v", got, got.AlteredBy)
	}
	if got := current("2"); got.State != Lacking || got.Lacked != "customers" || !slices.Equal(got.LackedKey, []string{"8"}) {
		t.Errorf("key 2: %+v", got)
	}
	if got := current("3"); got.State != Filtered || !strings.Contains(got.Why, "orders.customer is 9") {
		t.Errorf("key 3: %+v", got)
	}
	if got := current("4"); got.State != Absent || got.AlteredBy != nil {
		t.Errorf("key 4: %+v", got)
	}
}

func TestRowsOfNewSettingsAreDatedByTheNextTick(t *testing.T) {
	t.Parallel()
	c := newCluster(t, ordersFile, inMemory)
	c.send("orders", `{"id":1,"customer":7}`, `{"id":2,"customer":7}`)
	c.send("customers", `{"id":7,"name":"Ann"}`)
	c.pass(time.Second)
	c.reconfigure(ordersFile + "where: orders.id != 1\n")
	c.restart()
	if c.pass(time.Hour); !slices.Equal(c.given[2:], []string{"1h0m1s 1 removed"}) {
		t.Errorf("it gave %q", c.given)
	}
}

func TestARowThatIsAskedForIsGivenAgain(t *testing.T) {
	t.Parallel()
	var given []string
	v, err := New(parse(t, "name: v\nshards: 1\ntables: {t: {key: id}}"), 0, cold.None, func(o *operator.Outcome) bool {
		if len(o.Members) == 0 {
			given = append(given, fmt.Sprint(o.Key(), o.Kind == operator.Removed))
		}
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	v.Add(&record.Record{Source: "t", Data: []byte(`{"id":1}`)})
	v.Tick(start)
	v.AddRow([]record.Record{{Header: record.Header("Join-Key: 2\n")}, {Header: record.Header("Join-Key: 1\n")}})
	if v.Tick(start.Add(time.Second)); !slices.Equal(given, []string{"[1] false", "[1] false", "[2] true"}) {
		t.Errorf("it gave %q", given)
	}
}

// budget is a store that spills past a size, and notes the most that was hot.
type budget struct {
	cold.Store
	limit, most int64
}

func (b *budget) Fit(hot cold.Hot) {
	if b.most = max(b.most, hot.HotSize()); hot.HotSize() > b.limit {
		b.Store.Fit(hot)
	}
}

func TestAChangeToManyRowsIsWorkedOffInBoundedMemory(t *testing.T) {
	t.Parallel()
	const orders = 5000
	store := &budget{Store: spilltest.Tiny(t), limit: 200_000}
	c := newCluster(t, ordersFile, func() cold.Store { return store })
	for id := range orders {
		c.load("orders", "", fmt.Sprintf(`{"id":%d,"customer":7}`, id))
	}
	for _, name := range []string{"Ann", "Bea"} {
		c.send("customers", `{"id":7,"name":"`+name+`"}`)
		c.pass(time.Second)
	}
	c.shards[0].ClearTable("customers")
	if c.expect(byKey{}); len(c.given) != 3*orders || store.most > store.limit+1000 {
		t.Errorf("it gave %d rows and removals, want %d; %d bytes were hot, and the limit is %d", len(c.given), 3*orders, store.most, store.limit)
	}
}

func TestAParentOfManyChildrenIsMadeOnceEachSettle(t *testing.T) {
	t.Parallel()
	const children = 100_000 // made for each change, the row would take minutes
	c := newCluster(t, "name: v\nshards: 1\ntables:\n  p: {key: id}\n  c: {key: id, many: p}\ncompute:\n  n: sum(c, .n)\nselect: [n]\n", inMemory)
	c.send("p", `{"id":1}`)
	for id := range children {
		c.send("c", fmt.Sprintf(`{"id":%d,"p":1,"n":2}`, id*7919%children))
		c.pass(2 * time.Microsecond)
	}
	if c.expect(byKey{"1": `{"n":200000}`}); len(c.given) != 2 {
		t.Errorf("it gave %q, want two rows", c.given)
	}
}

// BenchmarkChange measures a change to a view of orders, with the rows that it gives. Each table is in proportion
// to the orders, so a change alters as many rows at any size.
func BenchmarkChange(b *testing.B) {
	for _, orders := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(orders, "-orders"), func(b *testing.B) {
			var given int
			v, err := New(parse(b, `
name: docs
shards: 1
tables:
  orders: {key: id}
  lines: {key: id, many: order_id}
  products: {key: id, by: lines:product_id}
  customers: {key: id, by: orders:customer_id}
compute:
  total: sum(lines, .quantity * .products.price)
select: [orders:* as *, customers:name as customer, lines, total]
`), 0, cold.None, func(o *operator.Outcome) bool {
				if o.Kind == operator.Row {
					given++
				}
				return true
			})
			if err != nil {
				b.Fatal(err)
			}
			rec := record.Record{Stored: start}
			change := func(table, format string, args ...any) {
				rec.Source, rec.Stored, rec.Data = table, rec.Stored.Add(10*time.Microsecond), fmt.Appendf(rec.Data[:0], format, args...)
				v.Tick(rec.Stored)
				v.Add(&rec)
			}
			order := func(id, n int) {
				change("orders", `{"id":%d,"customer_id":%d,"status":"step %d"}`, id, id%(orders/4), n)
			}
			line := func(id, n int) {
				change("lines", `{"id":%d,"order_id":%d,"product_id":%d,"quantity":%d}`, id, id/3, id*31%(orders/10), n)
			}
			customer := func(id, n int) { change("customers", `{"id":%d,"name":"customer %d"}`, id, n) }
			for id := range orders / 10 {
				change("products", `{"id":%d,"price":19.99}`, id)
			}
			for id := range orders {
				customer(id%(orders/4), 0)
				order(id, 0)
				for i := range 3 {
					line(3*id+i, 1)
				}
			}
			v.End()
			given = 0
			for n := 2; b.Loop(); n++ {
				// Steps of a prime reach every key before any again, so no two changes settle together.
				switch id := n * 7919 % orders; n % 20 {
				case 0:
					customer(id/4, n)
				case 1, 2, 3, 4, 5, 6, 7:
					order(id, n)
				default:
					line(3*id+n%3, n)
				}
			}
			b.ReportMetric(float64(given)/float64(b.N), "rows/op")
		})
	}
}

func TestARequestWithoutAKeyGivesEveryRowAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "{name: v, shards: 1, tables: {o: {key: id}}, where: o.id != 2, select: [id]}", func() cold.Store { return spilltest.Tiny(t) })
	want := byKey{"1": `{"id":1}`, "3": `{"id":3}`}
	c.send("o", `{"id":1}`, `{"id":2}`, `{"id":3}`)
	c.expect(want)
	var again []string
	c.shards[0].AddRow([]record.Record{{Source: "o"}})
	c.restart()
	c.shards[0].out.emit = func(o *operator.Outcome) bool {
		again = append(again, o.Key()...)
		return o.Kind == operator.Row
	}
	if c.pass(time.Second); !slices.Equal(again, []string{"1", "3"}) {
		t.Errorf("it gave the keys %v again, want 1 and 3", again)
	}
}
