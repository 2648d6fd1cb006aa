package join_test

import (
	"fmt"
	"log"
	"time"

	"github.com/jetjoin/jetjoin/pkg/join"
)

// A core is given records and the passing of time, and reports what it decides.
func Example() {
	spec, err := join.Parse([]byte(`
name: people
shards: 1
sources:
  gender: {fields: [id, gender]}
  age:    {fields: [id, age]}
select: [gender, age]
`))
	if err != nil {
		log.Fatal(err)
	}
	core, err := join.New(spec, 0, func(o *join.Outcome) bool {
		switch o.Kind {
		case join.Row:
			row, _ := o.AppendRow(nil, 1<<20)
			fmt.Printf("row %s\n", row)
		case join.Timeout:
			fmt.Println("key", o.Key(), "timed out without", o.Missing())
		case join.Dead:
			fmt.Println("dead letter:", o.Detail)
		}
		return true
	})
	if err != nil {
		log.Fatal(err)
	}

	start := time.Date(2024, 3, 4, 10, 0, 0, 0, time.UTC)
	core.Tick(start)
	core.Add(&join.Record{Position: join.Position{Seq: 1}, Source: "gender", Data: []byte(`{"id":1,"gender":"female"}`)})
	core.Tick(start.Add(31 * time.Second))
	core.Add(&join.Record{Position: join.Position{Seq: 2}, Source: "age", Data: []byte(`{"id":1,"age":21}`)})
	core.Add(&join.Record{Position: join.Position{Seq: 3}, Source: "age", Data: []byte(`{"age":22}`)})
	// Output:
	// key [1] timed out without [age]
	// row {"gender":"female","age":21}
	// dead letter: the key field "id" is missing
}

func ExampleParse() {
	_, err := join.Parse([]byte("name: orders\noutput: {pak: 10}\n"))
	fmt.Println(err)
	// Output: join file:2: unknown setting "pak": did you mean "pack"? The choices are create, dead, max_age, pack, subject
}

func ExampleReader() {
	spec, err := join.Parse([]byte("name: shop\nkey: order.id\nsources: {orders: {}, payments: {}}\n"))
	if err != nil {
		log.Fatal(err)
	}
	reader, err := join.NewReader(spec)
	if err != nil {
		log.Fatal(err)
	}
	found := reader.Read(&join.Record{Source: "payments", Data: []byte(`{"order":{"id":42.0}}`)})
	fmt.Println("key", found.Key(), "belongs to shard", found.Shard)
	// Output: key [42] belongs to shard 3
}
