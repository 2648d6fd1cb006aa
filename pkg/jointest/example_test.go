package jointest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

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

// The README's join file, and an order that nobody pays.
func ExampleStart() {
	ctx := context.Background()
	spec, err := join.Load("../../examples/unpaid/unpaid.yaml")
	check(err)
	fleet, err := jointest.Start(ctx, spec)
	check(err)
	defer fleet.Close()
	fleet.AddWorker(worker.Options{})

	check(fleet.Put(ctx, "customers", "c1", `{"name":"Ann","region":"eu"}`))
	check(fleet.Publish(ctx, "orders", `{"id":1,"at":"2024-03-04T10:00:00Z","customer_id":"c1","total":80}`))
	check(fleet.Advance(ctx, time.Hour))
	row, err := fleet.NextRow(ctx)
	check(err)
	fmt.Println(row)
	// Output: {"id":1,"name":"Ann","region":"eu","due":80}
}

// An order that is not paid within a day.
func ExampleFleet_Advance() {
	ctx, fleet := context.Background(), start(`
name: unpaid
key: id
sources:
  orders: {from: orders}
  payments: {from: payments, optional: true}
timeout: 1d
retries: 0
where: payments == nil
select: [id]`)
	defer fleet.Close()

	check(fleet.Publish(ctx, "orders", `{"id":1}`, `{"id":2}`))
	check(fleet.Advance(ctx, 23*time.Hour))
	check(fleet.Publish(ctx, "payments", `{"id":1}`))
	check(fleet.Advance(ctx, time.Hour))
	fmt.Println(fleet.NextRow(ctx))
	// Output: {"id":2} <nil>
}

// Keys from a subject and from a header, and a body that is not JSON.
func ExampleFleet_PublishMsg() {
	ctx, fleet := context.Background(), start(`
name: replies
sources:
  requests: {from: requests.*, key: $subject.2}
  replies: {from: replies, key: $header.Request-Id, format: text}
select: [requests:path, replies:body]`)
	defer fleet.Close()

	check(fleet.PublishMsg(ctx, "requests", &nats.Msg{Subject: "requests.7", Data: []byte(`{"path":"/"}`)}))
	check(fleet.PublishMsg(ctx, "replies", &nats.Msg{Header: nats.Header{"Request-Id": {"7"}}, Data: []byte("OK")}))
	fmt.Println(fleet.NextRow(ctx))
	// Output: {"path":"/","body":"OK"} <nil>
}

// A lookup in a bucket, before and after the key is deleted.
func ExampleFleet_Put() {
	ctx, fleet := context.Background(), start(`
name: enriched
sources:
  orders: {from: orders}
tables:
  customers: {bucket: CUSTOMERS, by: customer, optional: true, wait: 1m}
select: [orders:id, customers:name]`)
	defer fleet.Close()

	check(fleet.Put(ctx, "customers", "c1", `{"name":"Ada"}`))
	check(fleet.Publish(ctx, "orders", `{"id":1,"customer":"c1"}`))
	check(fleet.Delete(ctx, "customers", "c1"))
	check(fleet.Publish(ctx, "orders", `{"id":2,"customer":"c1"}`))
	check(fleet.Advance(ctx, time.Minute))
	fmt.Println(fleet.NextRow(ctx))
	fmt.Println(fleet.NextRow(ctx))
	// Output:
	// {"id":1,"name":"Ada"} <nil>
	// {"id":2,"name":null} <nil>
}

// start runs a join file with one worker.
func start(file string) *jointest.Fleet {
	spec, err := join.Parse([]byte(file))
	check(err)
	fleet, err := jointest.Start(context.Background(), spec)
	check(err)
	fleet.AddWorker(worker.Options{})
	return fleet
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
