package worker_test

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// A worker that reports each order whose payment is overdue.
func ExampleRun() {
	spec, err := join.Parse([]byte(`
name: orders
key: order
sources: {orders: {}, payments: {}}
timeout: 100ms
retries: 1`))
	if err != nil {
		panic(err)
	}
	// A real program connects to its own server, with jetstream.New.
	server, err := jointest.Start(context.Background(), spec)
	if err != nil {
		panic(err)
	}
	defer server.Close()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if err := server.Publish(ctx, "orders", `{"order":"A-1"}`); err != nil {
		panic(err)
	}
	err = worker.Run(ctx, server.JetStream, spec, worker.Options{
		Logger: slog.New(slog.DiscardHandler),
		OnTimeout: func(t worker.Timeout) {
			fmt.Printf("%s has no %s; last timeout: %t\n", t.Records[0].Data, t.Missing[0], t.Last)
			if t.Last {
				stop()
			}
		},
	})
	if err != nil {
		panic(err)
	}
	// Output:
	// {"order":"A-1"} has no payments; last timeout: false
	// {"order":"A-1"} has no payments; last timeout: true
}
