package jointest_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// Feed a record, and assert on the next row or dead letter.
func Example() {
	ctx := context.Background()
	spec, err := join.Load("../../examples/people/people.yaml")
	check(err)
	fleet, err := jointest.Start(ctx, spec)
	check(err)
	defer fleet.Close()

	stop := fleet.AddWorker(worker.Options{})
	check(fleet.Publish(ctx, "gender", `{"id":1,"gender":"female"}`, `{"gender":"male"}`))
	letter, err := fleet.NextDeadLetter(ctx)
	check(err)
	var why struct{ Reason, Detail string }
	check(json.Unmarshal([]byte(letter), &why))
	fmt.Printf("%s: %s\n", why.Reason, why.Detail)

	// The waiting record outlasts its worker.
	check(stop())
	fleet.AddWorker(worker.Options{})
	check(fleet.Publish(ctx, "age", `{"id":1,"age":21}`))
	row, err := fleet.NextRow(ctx)
	check(err)
	fmt.Println(row)
	// Output:
	// no_key: the key field "id" is missing
	// {"gender":"female","age":21}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
