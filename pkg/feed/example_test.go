package feed_test

import (
	"context"
	"fmt"

	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func Example() {
	ctx := context.Background()
	spec, err := join.Load("../../examples/people/people.yaml")
	check(err)
	// A real program connects to its own server, with jetstream.New.
	fleet, err := jointest.Start(ctx, spec)
	check(err)
	defer fleet.Close()
	fleet.AddWorker(worker.Options{})

	feeder, err := feed.New(ctx, fleet.JetStream, spec, feed.Options{Pack: 100})
	check(err)
	defer feeder.Close()
	check(feeder.Publish(ctx,
		feed.Record{Source: "gender", Data: []byte(`{"id":1,"gender":"female"}`)},
		feed.Record{Source: "age", Data: []byte(`{"id":1,"age":21}`)},
	))

	row, err := fleet.NextRow(ctx)
	check(err)
	fmt.Println(row)
	// Output: {"gender":"female","age":21}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
