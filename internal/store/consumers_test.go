package store_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestTrimmingSparesWhatADurableConsumerHasNotAcknowledged(t *testing.T) {
	t.Parallel()
	const rows, letters = "join.j.out.>", "join.j.dead.>"
	// The stream has the rows a and b of shard 0, a dead letter, and the rows c and d of shard 1.
	for name, c := range map[string]struct {
		config jetstream.ConsumerConfig
		// fetched has a + for each message that is acknowledged, and a - for each that is not.
		fetched, left string
	}{
		"nothing read":          {jetstream.ConsumerConfig{Durable: "c", FilterSubject: rows}, "", "a b c d"},
		"one not acknowledged":  {jetstream.ConsumerConfig{Durable: "c", FilterSubject: rows}, "+-++", "b c d"},
		"all acknowledged":      {jetstream.ConsumerConfig{Durable: "c", FilterSubject: rows}, "++++", ""},
		"no acknowledgements":   {jetstream.ConsumerConfig{Durable: "c", FilterSubject: rows, AckPolicy: jetstream.AckNonePolicy}, "---", "d"},
		"one shard":             {jetstream.ConsumerConfig{Durable: "c", FilterSubject: "join.j.out.1"}, "", "c d"},
		"one shard, all read":   {jetstream.ConsumerConfig{Durable: "c", FilterSubject: "join.j.out.0"}, "++", ""},
		"dead letters":          {jetstream.ConsumerConfig{Durable: "c", FilterSubject: letters}, "", "c d"},
		"dead letters, if any":  {jetstream.ConsumerConfig{Durable: "c", FilterSubject: "join.j.dead.*.late.*"}, "", ""},
		"two filters":           {jetstream.ConsumerConfig{Durable: "c", FilterSubjects: []string{letters, "join.j.out.0"}}, "+", "b c d"},
		"no filter":             {jetstream.ConsumerConfig{Durable: "c"}, "+", "b c d"},
		"only marks":            {jetstream.ConsumerConfig{Durable: "c", FilterSubject: "join.j.mark.>"}, "", ""},
		"only what is new":      {jetstream.ConsumerConfig{Durable: "c", DeliverPolicy: jetstream.DeliverNewPolicy}, "", ""},
		"an ephemeral consumer": {jetstream.ConsumerConfig{Name: "c"}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			js := testkit.Serve(t, nil).JS
			o := newOutput(t, js)
			o.commit(0, mark.Torn{}, "a", "b")
			_, err := js.Publish(t.Context(), "join.j.dead.0.timeout.a", nil)
			testkit.Must(t, err)
			o.commit(1, mark.Torn{}, "c", "d")
			consumer, err := js.CreateConsumer(t.Context(), "JOIN_j_OUT", c.config)
			testkit.Must(t, err)
			for _, answer := range c.fetched {
				msg, err := consumer.Next()
				if testkit.Must(t, err); answer == '+' {
					testkit.Must(t, msg.DoubleAck(t.Context()))
				}
			}
			o.trimsTo(strings.Fields(c.left)...)
			testkit.Must(t, js.DeleteConsumer(t.Context(), "JOIN_j_OUT", "c"))
			o.trimsTo()
		})
	}
}

func TestTrimmingWaitsForThePermissionToListConsumers(t *testing.T) {
	t.Parallel()
	const list = "$JS.API.CONSUMER.LIST.JOIN_j_OUT"
	js := testkit.Serve(t, func(o *server.Options) {
		o.NoAuthUser = "worker"
		o.Users = []*server.User{{Username: "worker", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{list}}}}}
	}).JS
	js.Conn().SetErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})
	o := newOutput(t, js)
	o.commit(0, mark.Torn{}, "a")
	o.commit(1, mark.Torn{}, "b")
	o.trimsTo() // with no consumer, there is nothing to list

	o.commit(1, mark.Torn{}, "c")
	_, err := js.CreateConsumer(t.Context(), "JOIN_j_OUT", jetstream.ConsumerConfig{Durable: "billing"})
	testkit.Must(t, err)
	if err := o.Output.Trimmer().Trim(t.Context()); err == nil || !strings.Contains(err.Error(), list) {
		t.Errorf("got %v, want an error that names the permission", err)
	}
	if n, err := o.NATS.Stream("JOIN_j_OUT").Count(t.Context(), "join.j.out.>", 1); n != 1 {
		t.Errorf("%d rows are left, want 1: %v", n, err)
	}
}
