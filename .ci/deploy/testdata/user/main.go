// This program uses every package of pkg/ from another module.
package main

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const joinFile = `name: people
sources:
  gender: {fields: [id, gender]}
  age:    {fields: [id, age]}
select: [gender, age]
`

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	spec, err := join.Parse([]byte(joinFile))
	if err != nil {
		return err
	}
	fleet, err := jointest.Start(ctx, spec)
	if err != nil {
		return err
	}
	defer fleet.Close()
	fleet.AddWorker(worker.Options{})

	feeder, err := feed.New(ctx, fleet.JetStream, spec, feed.Options{})
	if err != nil {
		return err
	}
	defer feeder.Close()
	err = feeder.Publish(ctx,
		feed.Record{Source: "gender", Data: []byte(`{"id":1,"gender":"female"}`)},
		feed.Record{Source: "age", Data: []byte(`{"id":1,"age":21}`)})
	if err != nil {
		return err
	}
	row, err := fleet.NextRow(ctx)
	if err != nil {
		return err
	}
	fmt.Println(subjects.OutStream(spec.Name), row)
	return nil
}
