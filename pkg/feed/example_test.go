package feed_test

import (
	"context"
	"fmt"

	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const joinFile = "../../examples/people/people.yaml"

func Example() {
	// A real program connects to its own server, with jetstream.New.
	fleet := startFleet()
	defer fleet.Close()
	ctx, js := context.Background(), fleet.JetStream

	spec, err := join.Load(joinFile)
	check(err)
	feeder, err := feed.New(ctx, js, spec, feed.Options{Pack: 100})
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

// startFleet runs the join on an embedded server.
func startFleet() *jointest.Fleet {
	spec, err := join.Load(joinFile)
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
