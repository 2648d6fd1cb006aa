package join_test

import (
	"fmt"
	"log"
	"time"

	"github.com/jetjoin/jetjoin/pkg/join"
)

// A view gives a key's row again when any table alters it, once the time has passed settle.
func Example_view() {
	spec, err := join.Parse([]byte(`
name: orders
shards: 1
tables:
  orders: {key: id, delete_when: cancelled}
  customers: {key: id, by: orders:customer}
select: [id, customers:name]
`))
	if err != nil {
		log.Fatal(err)
	}
	core, err := join.New(spec, 0, func(o *join.Outcome) bool {
		switch o.Kind {
		case join.Row:
			row, _ := o.AppendRow(nil, 1<<20)
			fmt.Println(string(row))
		case join.Removed:
			fmt.Println("removed", o.Key())
		}
		return true
	})
	if err != nil {
		log.Fatal(err)
	}
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	core.Tick(now)
	for _, change := range []join.Record{
		{Source: "orders", Data: []byte(`{"id":42,"customer":7}`)},
		{Source: "customers", Data: []byte(`{"id":7,"name":"Ann Berg"}`)},
		{Source: "customers", Data: []byte(`{"id":7,"name":"Ann Dahl"}`)},
		{Source: "orders", Data: []byte(`{"id":42,"cancelled":true}`)},
	} {
		core.Add(&change)
		now = now.Add(time.Second)
		core.Tick(now)
	}
	// Output:
	// {"id":42,"name":"Ann Berg"}
	// {"id":42,"name":"Ann Dahl"}
	// removed [42]
}
