package router_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestMissedCountsOnlyTheSourcesMessages(t *testing.T) {
	t.Parallel()
	const middle = "cannot tell whether it misses messages from the middle of stream A, because it "
	type config = jetstream.StreamConfig
	own, shared := []string{"a.x"}, []string{"a.>"}
	for name, c := range map[string]struct {
		stream config
		// publish has the last token of each message's subject. A capital rolls its subject up.
		publish    string
		delete     []uint64
		in, missed uint64
		says       string
	}{
		"own stream":             {config{Subjects: own}, "xxxxx", []uint64{1, 3, 5}, 2, 3, "deleted 3 of its messages before the router read them"},
		"own stream, overwrites": {config{Subjects: own, MaxMsgsPerSubject: 1}, "xxx", nil, 1, 2, "deleted 2 of its messages before the router read them"},
		"other subjects":         {config{Subjects: shared}, "yxyyx", []uint64{1, 3}, 2, 0, "deleted 2 of its messages before the router came to them, and the router cannot tell"},
		"others overwritten":     {config{Subjects: shared, MaxMsgsPerSubject: 2}, "xyyyyx", nil, 2, 0, middle + "has max_msgs_per_subject"},
		"others rolled up":       {config{Subjects: shared, AllowRollup: true}, "xyyYx", nil, 2, 0, middle + "allows rollups"},
		"others expired":         {config{Subjects: shared, AllowMsgTTL: true}, "xyx", []uint64{2}, 2, 0, middle + "lets single messages expire"},
		"filtered mirror":        {config{Mirror: &jetstream.StreamSource{Name: "FAR", FilterSubject: "a.x"}}, "xyyx", nil, 2, 0, middle + "is a filtered mirror"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.stream.Name = "A"
			streams := []config{c.stream}
			if c.stream.Mirror != nil {
				streams = []config{{Name: "FAR", Subjects: shared}, c.stream}
			}
			fx := serve(t, streams...).Create(file("shards: 2", "timeout: 1h"))
			for token := range strings.SplitSeq(c.publish, "") {
				msg := &nats.Msg{Subject: "a." + strings.ToLower(token), Data: []byte(`{}`), Header: nats.Header{}}
				if token == strings.ToUpper(token) {
					msg.Header.Set(jetstream.MsgRollup, jetstream.MsgRollupSubject)
				}
				_, err := fx.JS.PublishMsg(t.Context(), msg)
				testkit.Must(t, err)
			}
			for _, seq := range c.delete {
				testkit.Must(t, stream(t, fx, "A").DeleteMsg(t.Context(), seq))
			}
			w := fx.Work(worker.Options{})
			fx.AwaitIn(c.in)
			fx.Await("all is read", func(r *status.Report) bool { return r.Router.Sources[0].Backlog == 0 })

			// The next router counts nothing again.
			w.Stop()
			fx.Work(worker.Options{})
			produce(t, fx, "b.x", 1)
			report := fx.AwaitIn(c.in + 1)
			equal(t, "missed", report.Router.Sources[0].Missed, c.missed)
			mentions(t, report.Text(), c.says)
		})
	}
}

func TestWhatWasReadIsNotMissedByAShardThatGotNoneOfIt(t *testing.T) {
	t.Parallel()
	fx := serve(t).Create(file("shards: 4", "timeout: 1h"))
	w := fx.Work(worker.Options{})
	produce(t, fx, "a.x", 1)
	fx.AwaitIn(1)
	produce(t, fx, "a.x", 1, 1)
	fx.AwaitIn(3)
	produce(t, fx, "b.x", 1)
	fx.AwaitIn(4)
	w.Stop()
	testkit.Must(t, stream(t, fx, "A").Purge(t.Context()))

	fx.Work(worker.Options{})
	produce(t, fx, "a.x", 2)
	equal(t, "missed", fx.AwaitIn(5).Router.Sources[0].Missed, 0)
}

func TestLosingTheBucketSkipsNoRecord(t *testing.T) {
	t.Parallel()
	fromNow := strings.ReplaceAll(file("shards: 1", "timeout: 1h"), "{subject", "{start: new, subject")
	fx := serve(t).Create(fromNow)
	w := fx.Work(worker.Options{})
	produce(t, fx, "a.x", 1)
	fx.AwaitIn(1)
	w.Stop()
	produce(t, fx, "b.x", 1)
	testkit.Must(t, fx.JS.DeleteKeyValue(t.Context(), "JOIN_j"))

	fx.Create(fromNow).Work(worker.Options{})
	produce(t, fx, "a.x", 2)
	equal(t, "rows", fx.Await("a is read", func(r *status.Report) bool { return r.Sources[0].In == 2 }).Rows, 1)
}
