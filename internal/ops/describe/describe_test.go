package describe_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/ops/describe"
	"github.com/jetjoin/jetjoin/internal/spec"
)

func parse(t *testing.T, file string) *spec.Spec {
	t.Helper()
	join, err := joinfile.Parse([]byte("name: j\n" + file))
	if err != nil {
		t.Fatal(err)
	}
	return join
}

func TestOneDeleteWhenForTwoKindsOfRecordIsWarnedOf(t *testing.T) {
	t.Parallel()
	for second, warned := range map[string]bool{"gone": true, `kind == "shop" and gone`: false} {
		join, err := joinfile.Parse([]byte(`{name: j, sources: {a: {from: a}}, tables: {
  users: {from: e, key: id, by: user, where: kind == "user", filtered: ignore, delete_when: gone},
  shops: {from: e, key: id, by: shop, where: kind == "shop", filtered: ignore, delete_when: ` + second + `}}}`))
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(describe.Warnings(join), "\n"); strings.Contains(got, "removes that key from both") != warned {
			t.Errorf("with %s, got the warnings %q", second, got)
		}
	}
}

func TestJoin(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		file string
		want []string // in order
	}{
		"expressions": {`
sources:
  orders: {from: orders, key: id, each: items as item, compute: {mail: lower(email)}, where: status != "test", dedupe: event_id}
  payments: {from: {join: paid}, key: order_id, optional: true}
match: collect
timeout: 15m
compute:
  due: orders.total - sum(payments, .amount)
where: due > 0`, []string{
			"under its name, then due\n", "every element of items, as its field item", "compute: mail is email in lower case\n", `kept only if status is not "test";`,
			"same key and event_id as one in the last 15m", "payments, from the rows of join paid", "compute: due is orders.total minus (", "where:   a row is kept only if due is",
			"holds waiting records and what dedupe remembers;",
		}},
		"a lookup": {`
shards: 4
sources: {orders: {from: orders, time: at}}
tables:
  customers: {bucket: CUSTOMERS, by: "orders:customer_id", fields: [region], expire: 48h}
  regions: {from: regions, key: id, by: "customers:region", where: live, delete_when: op == "d", optional: true, wait: 0s}
  rates: {from: rates, key: id, by: currency, time: at, unmatched: drop, max_held: 10MB}`, []string{
			"match:   a lookup", "source:  orders, from orders (start: all), timed by at\n",
			"table:   customers, from the bucket CUSTOMERS", "divided:", "waits up to 5s, and then becomes a not_found", "only $key, region, until they are deleted or have not changed for 2d",
			"table:   regions", `removes its key if op is "d"`, "any other change removes its key", "copied: by is not the join's key, so each of the 4 shards", "lacks comes with nulls",
			"table:   rates", "is dropped and counted", "history:", "max_held of 10 MB", "the join holds tables and rows that wait for a table;",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			text := strings.Join(describe.Join(parse(t, c.file)), "\n")
			t.Log("\n" + text)
			for _, phrase := range c.want {
				var found bool
				if _, text, found = strings.Cut(text, phrase); !found {
					t.Fatalf("%q is missing, or out of order", phrase)
				}
			}
		})
	}
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	const pair = "\nsources: {a: {}, b: {}}"
	for file, want := range map[string][]string{
		"key: lower(email)" + pair:                                                                  {`key: "lower(email)" is read as a field's name`},
		"key: items[0].sku" + pair:                                                                  {`key: "items[0].sku" is read`},
		"key: id\nselect: [price * qty as total]" + pair:                                            {`select: "price * qty" is read`},
		"key: id\nselect: [Price (USD), km/h, a-b, 'a:*']" + pair:                                   nil,
		"key: id\nselect: ['a:count(*)']\nsources: {a: {fields: [count(*)]}, b: {}}":                nil,
		"sources: {a: {}}\ntables: {t: {key: id, by: 'a:trim(x)'}}":                                 {`key: "trim(x)" is read`},
		"key: id\nsources: {a: {from: s}, b: {from: s}}":                                            {"a and b both read s"},
		"key: id\nsources: {a: {from: s, where: x}, b: {from: s, where: not x}}":                    nil,
		"sources: {a: {from: s, key: id}, b: {from: s, key: parent}}":                               nil,
		"key: id\nsources: {a: {each: items as item}, b: {}}":                                       {"sources.a.each works only in worker once"},
		"key: id\nsources: {a: {fields: [status], where: staus == 1 and other}, b: {}}":             {`an expression reads the field "staus" of a, which is not among its fields: did you mean "status"?`},
		"key: id\nsources: {a: {where: a.total > 0}, b: {}}":                                        {`an expression reads the field "a.total" of a: a source's own`},
		"sources: {a: {key: a.id, where: a.total > 0}, b: {key: id, fields: [id, b], where: b.ok}}": nil,
		"key: id\nwhere: a.custmer.vip\nsources: {a: {fields: [customer]}, b: {}}":                  {`an expression reads the field "custmer.vip" of a`},
		"key: id\nwhere: a.customer.vip and a.id\nsources: {a: {fields: [customer, ids]}, b: {}}":   nil,
	} {
		if got := describe.Warnings(parse(t, file)); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("%s\ngives %q, want %q", file, got, want)
		}
	}
}
