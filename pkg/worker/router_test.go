package worker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func routed(settings ...string) string {
	return "name: j\nkey: id\nselect: [id]\nsources: {a: {from: {subject: shop.a}}, b: {from: {subject: shop.b}}}\n" + strings.Join(settings, "\n")
}

// shop starts a server with the user's stream SHOP on shop.>.
func shop(t *testing.T) *testkit.Fixture {
	t.Helper()
	fx := testkit.Serve(t, nil)
	_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "SHOP", Subjects: []string{"shop.>"}})
	testkit.Must(t, err)
	return fx
}

func produce(t *testing.T, fx *testkit.Fixture, subject string, records ...string) {
	t.Helper()
	for _, record := range records {
		_, err := fx.JS.Publish(t.Context(), subject, []byte(record))
		testkit.Must(t, err)
	}
}

func TestRouterReadsSubjectsHeadersAndStoredTime(t *testing.T) {
	t.Parallel()
	fx := shop(t).Create(`
name: j
sources:
  request:  {key: $subject.3, from: {subject: shop.req.*}}
  response: {key: $header.Correlation-Id, from: {subject: "shop.res.>", stream: SHOP}}
select: [request:$subject.3 as id, request:$time as at, response:$header.Status as status, response:body]`)
	before := stream(t, fx, "SHOP").CachedInfo().Config
	w := fx.Work(worker.Options{})
	produce(t, fx, "shop.other", `{}`)
	produce(t, fx, "shop.req.r1", `{}`)
	_, err := fx.JS.PublishMsg(t.Context(), &nats.Msg{
		Subject: "shop.res.eu.1", Data: []byte(`{"body":"ok"}`), Header: nats.Header{"Correlation-Id": {"r1"}, "Status": {`"200"`}},
	})
	testkit.Must(t, err)
	produce(t, fx, "shop.res.eu.2", `{"body":"lost"}`)
	fx.AwaitSettled(3)
	w.Stop()

	request, err := fx.Store.NATS.Stream("SHOP").Next(t.Context(), ">", 2)
	testkit.Must(t, err)
	sameRows(t, fx.Rows(), []string{`{"id":"r1","at":"` + request.Stamp.Format(time.RFC3339Nano) + `","status":"\"200\"","body":"ok"}`})
	l := fx.Dead()[0]
	equal(t, "letter", fmt.Sprintf("%s %s %s %s", l.Reason, l.Source, l.Subject, l.Record), `no_key response shop.res.eu.2 {"body":"lost"}`)
	after := stream(t, fx, "SHOP").CachedInfo()
	equal(t, "the user's config", fmt.Sprint(after.Config), fmt.Sprint(before))
	equal(t, "the user's messages and consumers", fmt.Sprint(after.State.Msgs, after.State.Consumers), "4 0")
}

func TestRouterStartsWhereTheFileSaidWhenTheJoinWasCreated(t *testing.T) {
	t.Parallel()
	for start, want := range map[string][]string{"all": ids(0, 2), "1h": ids(0, 2), "2020-01-01": ids(0, 2), "new": ids(1, 2)} {
		t.Run(start, func(t *testing.T) {
			t.Parallel()
			fx := shop(t)
			produce(t, fx, "shop.a", ids(0, 1)...)
			produce(t, fx, "shop.b", ids(0, 1)...)
			fx.Create(strings.ReplaceAll(routed(), "{subject", "{start: "+start+", subject"))
			produce(t, fx, "shop.a", ids(1, 2)...)
			produce(t, fx, "shop.b", ids(1, 2)...)
			fx.Work(worker.Options{})
			fx.AwaitSettled(uint64(2 * len(want)))
			sameRows(t, fx.Rows(), want)
		})
	}
}

func TestCreatedStreamTakesAPlainPublishAndIsTrimmed(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, strings.ReplaceAll(routed("timeout: 2s", "retries: 100", "keep: 100ms"), "{subject", "{create: true, subject"))
	fx.Work(worker.Options{})
	for _, subject := range []string{"shop.a", "shop.b"} {
		testkit.Must(t, fx.JS.Conn().Publish(subject, []byte(`{"id":0}`)))
	}
	fx.AwaitSettled(2)
	sameRows(t, fx.Rows(), ids(0, 1))
	testkit.Eventually(t, "the created stream is trimmed", func() bool { return stream(t, fx, "JOIN_j_FROM_a").CachedInfo().State.Msgs == 0 })
}

func TestRouterSplitsPackedMessagesAndPointsToOversizeOnes(t *testing.T) {
	t.Parallel()
	const n = 60_000 // the one message of each source fills several bundles
	fx := shop(t).Create(routed("shards: 2", "timeout: 1h", "retries: 0", "output: {pack: 1000}"))
	produce(t, fx, "shop.a", `{"id":-1,"pad":"`+strings.Repeat("x", 1<<20-20)+`"}`)
	for _, subject := range []string{"shop.a", "shop.b"} {
		_, err := fx.JS.PublishMsg(t.Context(), &nats.Msg{
			Subject: subject, Header: nats.Header{"Content-Type": {"application/x-ndjson"}}, Data: []byte(strings.Join(ids(0, n), "\n")),
		})
		testkit.Must(t, err)
	}
	fx.Work(worker.Options{})
	fx.AwaitSettled(2*n + 1)
	sameRows(t, fx.Rows(), ids(0, n))
	l := fx.Dead()[0]
	mentions(t, string(l.Reason)+" "+l.Detail, "too_large", "sequence 1 of stream SHOP")
}

func TestRoutedRecordTimesOutOnASilentStream(t *testing.T) {
	t.Parallel()
	fx := shop(t).Create(routed("timeout: 200ms", "retries: 1"))
	fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 1)...)
	fx.AwaitSettled(1)
	l := fx.Dead()[0]
	equal(t, "letter", fmt.Sprint(l.Reason, " ", l.Subject, " ", l.Headers), "timeout shop.a map[]")
}

func TestNothingTimesOutWhileTheRouterIsHeldUp(t *testing.T) {
	t.Parallel()
	const timeout = 200 * time.Millisecond
	fx := shop(t).Create(routed("shards: 1", "timeout: 200ms", "retries: 0"))
	// A live member that runs nothing holds the router's lease.
	bucket, err := fx.JS.KeyValue(t.Context(), "JOIN_j")
	testkit.Must(t, err)
	beat := func() {
		_, err := bucket.PutString(t.Context(), "fleet.member.stuck", `{"id":"stuck","leaving":true}`)
		testkit.Must(t, err)
	}
	_, err = bucket.PutString(t.Context(), "fleet.lease.router", "stuck")
	testkit.Must(t, err)
	beat()
	fx.Work(worker.Options{})
	_, err = fx.JS.Publish(t.Context(), "join.j.in.0.a", []byte(`{"id":0}`))
	testkit.Must(t, err)
	produce(t, fx, "shop.b", ids(0, 1)...)

	for start := time.Now(); time.Since(start) < 10*timeout; time.Sleep(timeout) {
		beat()
		_, err := fx.Store.Shard(0).Tick(t.Context())
		testkit.Must(t, err)
	}
	if report := fx.AwaitIn(1); report.Router.Owner == "stuck" && report.Waiting != 1 {
		t.Errorf("the record is no longer waiting, though the router has not run: %v", fx.Dead())
	}
}

func TestMessagesDeletedBeforeTheyWereReadAreReported(t *testing.T) {
	t.Parallel()
	fx := shop(t).Create(routed("timeout: 1h", "retries: 0"))
	produce(t, fx, "shop.a", ids(0, 10)...)
	produce(t, fx, "shop.b", ids(0, 10)...)
	user := stream(t, fx, "SHOP")
	testkit.Must(t, user.Purge(t.Context(), jetstream.WithPurgeSequence(4)))
	testkit.Must(t, user.DeleteMsg(t.Context(), 6))

	fx.Work(worker.Options{})
	source := fx.AwaitIn(16).Router.Sources[0]
	equal(t, "missed, and unsure in a stream with other subjects", fmt.Sprint(source.Missed, source.Unsure), "0 4")
	equal(t, "rows", len(fx.Rows()), 6)
	mentions(t, fx.Log.String(), "deleted from the stream before the router read them")
}

func TestRouterRepeatsNothingWhenALogIsPurged(t *testing.T) {
	t.Parallel()
	fx := shop(t).Create(routed("shards: 1", "timeout: 1h", "retries: 0"))
	produce(t, fx, "shop.a", ids(0, 2)...)
	produce(t, fx, "shop.b", ids(0, 1)...)
	w := fx.Work(worker.Options{})
	fx.AwaitIn(3)
	w.Stop()
	testkit.Must(t, stream(t, fx, inStream).Purge(t.Context()))
	resume(t, fx) // in case a last progress entry went unread

	produce(t, fx, "shop.b", ids(1, 2)...)
	fx.Work(worker.Options{})
	fx.AwaitSettled(4)
	sameRows(t, fx.Rows(), ids(0, 2))
}

func TestRouterReadsAStreamThatWasMadeAnew(t *testing.T) {
	t.Parallel()
	fx := shop(t).Create(routed("timeout: 1h", "retries: 0"))
	produce(t, fx, "shop.a", ids(0, 2)...)
	w := fx.Work(worker.Options{})
	fx.AwaitIn(2)
	w.Stop()
	config := stream(t, fx, "SHOP").CachedInfo().Config
	testkit.Must(t, fx.JS.DeleteStream(t.Context(), "SHOP"))
	_, err := fx.JS.CreateStream(t.Context(), config)
	testkit.Must(t, err)
	produce(t, fx, "shop.a", ids(2, 9)...)

	fx.Work(worker.Options{})
	report := fx.AwaitIn(9)
	equal(t, "records in", report.Sources[0].In, 9)
	equal(t, "the status tells of it", report.Router.Sources[0].Rewound.IsZero(), false)
}

func TestSourcesThatCannotBeRead(t *testing.T) {
	t.Parallel()
	fx := shop(t)
	for _, config := range []jetstream.StreamConfig{
		{Name: "JOBS", Subjects: []string{"jobs.eu"}, Retention: jetstream.WorkQueuePolicy},
		{Name: "NEWS", Subjects: []string{"news.eu"}, Retention: jetstream.InterestPolicy},
	} {
		_, err := fx.JS.CreateStream(t.Context(), config)
		testkit.Must(t, err)
	}
	for from, want := range map[string]string{
		`{subject: jobs.eu}`:               "work queue, so reading it would take messages",
		`{subject: news.eu}`:               "interest retention",
		`{subject: nowhere}`:               "create: true",
		`{subject: "*.eu"}`:                "so reading it would",
		`{subject: shop.b, stream: JOBS}`:  "does not hold the subject shop.b",
		`{subject: shop.b, stream: SHOPS}`: "there is no stream SHOPS",
	} {
		spec := testkit.Spec(t, strings.Replace(routed(), "{subject: shop.b}", from, 1))
		if _, err := feed.New(t.Context(), fx.JS, spec, feed.Options{}); err == nil {
			t.Errorf("from: %s was accepted", from)
		} else {
			mentions(t, err.Error(), "source b", want)
		}
	}
}

// The client's own consumers take such a message for a notice from the server.
func TestEmptyMessageWithAStatusHeaderIsARecordLikeAnyOther(t *testing.T) {
	t.Parallel()
	for subject, file := range map[string]string{"shop.a": routed("shards: 1"), "join.j.in.0.a": patient} {
		fx := shop(t).Create(file)
		fx.Work(worker.Options{})
		for _, status := range []string{"204", "409", "100", "503"} {
			_, err := fx.JS.PublishMsg(t.Context(), &nats.Msg{Subject: subject, Header: nats.Header{"Status": {status}, "Description": {"Consumer Deleted"}}})
			testkit.Must(t, err)
		}
		fx.Publish("a", ids(0, 1)...)
		fx.Publish("b", ids(0, 1)...)
		equal(t, subject+": invalid records", fx.AwaitSettled(6).Sources[0].Dead["invalid"], 4)
		sameRows(t, fx.Rows(), ids(0, 1))
	}
}

func TestCreatedStreamIsTrimmedOnlyBehindEveryJoin(t *testing.T) {
	t.Parallel()
	file := strings.ReplaceAll(routed("timeout: 1s", "retries: 100", "keep: 1ms"), "{subject", "{create: true, subject")
	other := strings.Replace(file, "name: j", "name: other", 1)
	fx := testkit.New(t, file).Create(other).Create(file)
	fx.Publish("a", ids(0, 1)...)
	fx.Publish("b", ids(0, 1)...)
	fx.Work(worker.Options{})
	// The router has had its turn to trim by the time that every log has been.
	for range 2 {
		first := max(stream(t, fx, inStream).CachedInfo().State.FirstSeq, 1)
		_, err := fx.Store.Shard(0).Tick(t.Context()) // so that there is something to trim
		testkit.Must(t, err)
		testkit.Eventually(t, "the logs are trimmed", func() bool { return stream(t, fx, inStream).CachedInfo().State.FirstSeq > first })
	}

	fx.Create(other).Work(worker.Options{})
	fx.AwaitSettled(2)
	sameRows(t, fx.Rows(), ids(0, 1))
	testkit.Eventually(t, "what both have read is trimmed", func() bool {
		return stream(t, fx, fx.Store.Origins[0].Stream).CachedInfo().State.Msgs == 0
	})
}

func TestServerAndStreamWithLimitsOnConsumers(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, func(o *server.Options) {
		o.JetStreamLimits.MaxRequestBatch, o.JetStreamLimits.MaxAckPending = 7, 20_000
	})
	_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{
		Name: "SHOP", Subjects: []string{"shop.>"}, ConsumerLimits: jetstream.StreamConsumerLimits{InactiveThreshold: time.Second},
	})
	testkit.Must(t, err)
	fx.Create(routed("timeout: 1h", "retries: 0")).Work(worker.Options{})
	fx.Publish("a", ids(0, 200)...)
	fx.Publish("b", ids(0, 200)...)
	fx.AwaitSettled(400)
	sameRows(t, fx.Rows(), ids(0, 200))
}
