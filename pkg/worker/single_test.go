package worker_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestMain(m *testing.M) {
	testkit.MostlyWaiting()
	goleak.VerifyTestMain(m)
}

// pairs is a join of a and b on id, with the given settings added.
func pairs(settings ...string) string {
	return "name: j\nkey: id\nsources: {a: {}, b: {}}\n" + strings.Join(settings, "\n")
}

// ids returns the records {"id":from} up to but not including {"id":to}.
func ids(from, to int) (records []string) {
	for id := from; id < to; id++ {
		records = append(records, fmt.Sprintf(`{"id":%d}`, id))
	}
	return records
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// sameRows compares rows in any order.
func sameRows(t *testing.T, got, want []string) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		t.Errorf("got %d rows, starting %q; want %d, starting %q", len(got), got[:min(len(got), 5)], len(want), want[:min(len(want), 5)])
	}
}

func consumerInfo(t *testing.T, fx *testkit.Fixture) *jetstream.ConsumerInfo {
	t.Helper()
	consumer, err := fx.JS.Consumer(t.Context(), subjects.InStream("j", 0), subjects.Consumer)
	testkit.Must(t, err)
	return consumer.CachedInfo()
}

func awaitUnacked(t *testing.T, fx *testkit.Fixture, n int) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint(n, " messages are un-acked"), func() bool { return consumerInfo(t, fx).NumAckPending == n })
}

// advisories returns the server's notices of one kind about the first shard's consumer.
func advisories(t *testing.T, fx *testkit.Fixture, kind string) *nats.Subscription {
	t.Helper()
	sub, err := fx.JS.Conn().SubscribeSync("$JS.EVENT.ADVISORY.CONSUMER." + kind + ".JOIN_j_IN_0.worker")
	testkit.Must(t, err)
	testkit.Must(t, fx.JS.Conn().Flush())
	return sub
}

func nextAdvisory(t *testing.T, sub *nats.Subscription) (streamSeq uint64) {
	t.Helper()
	msg, err := sub.NextMsg(testkit.Patience)
	testkit.Must(t, err)
	var notice struct {
		Seq uint64 `json:"stream_seq"`
	}
	testkit.Must(t, json.Unmarshal(msg.Data, &notice))
	return notice.Seq
}

func TestLoneRecordIsNakedAtEachTimeoutAndThenTermed(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs("shards: 1", "timeout: 1s", "retries: 2"))
	naks, terms := advisories(t, fx, "MSG_NAKED"), advisories(t, fx, "MSG_TERMINATED")
	timeouts := make(chan worker.Timeout, 10)
	fx.Work(worker.Options{OnTimeout: func(to worker.Timeout) { timeouts <- to }})
	// An owner that comes after two timeouts naks once for both.
	testkit.Eventually(t, "the shard is taken", func() bool { return strings.Contains(fx.Log.String(), "shard taken") })
	testkit.Must(t, fx.Feeder.Publish(t.Context(), feed.Record{Source: "a", Data: []byte(`{"id":7}`), Header: nats.Header{"X-From": {"me"}}}))

	equal(t, "first nak", nextAdvisory(t, naks), 1)
	equal(t, "second nak", nextAdvisory(t, naks), 1)
	equal(t, "term", nextAdvisory(t, terms), 1)
	awaitUnacked(t, fx, 0)
	for _, last := range []bool{false, false, true} {
		to := <-timeouts
		got := fmt.Sprintf("%v %v %v %d %s", to.Last, to.Key, to.Missing, len(to.Records), to.Records[0].Data)
		equal(t, "callback", got, fmt.Sprint(last, ` [7] [b] 1 {"id":7}`))
	}

	stored := fx.Output("join.j.dead.0.timeout.a")
	if len(stored) != 1 {
		t.Fatalf("got %d dead letters, want 1", len(stored))
	}
	l := fx.Dead()[0]
	equal(t, "letter", fmt.Sprintf("%s %s %v %v %d %d %s %s", l.Reason, l.Source, l.Key, l.Missing, l.Shard, l.Seq, l.Subject, l.Record),
		`timeout a [7] [b] 0 1 join.j.in.0.a {"id":7}`)
	if want := map[string][]string{"X-From": {"me"}}; !reflect.DeepEqual(l.Headers, want) {
		t.Errorf("headers: got %v, want %v", l.Headers, want)
	}
	if waited := stored[0].Stamp.Sub(l.Stored); waited <= 3*time.Second {
		t.Errorf("the record died after %s, before its whole wait", waited)
	}
}

func TestRecordStaysUnackedAndJoinsDuringARetry(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs("shards: 1", "timeout: 200ms", "retries: 1000", "select: [id]"))
	naks := advisories(t, fx, "MSG_NAKED")
	fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1}`)
	nextAdvisory(t, naks)
	testkit.Eventually(t, "the record is redelivered", func() bool { return consumerInfo(t, fx).NumRedelivered == 1 })
	equal(t, "ack floor", consumerInfo(t, fx).AckFloor.Stream, 0)

	fx.Publish("b", `{"id":1}`)
	fx.AwaitSettled(2)
	awaitUnacked(t, fx, 0)
	sameRows(t, fx.Rows(), ids(1, 2))
	equal(t, "dead letters", len(fx.Dead()), 0)
}

func TestPackedMessageIsAckedWhenAllItsRecordsAreSettled(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs("shards: 1", "timeout: 1h", "retries: 0", "select: [id]", "output: {pack: 2}"))
	fx.Work(worker.Options{})
	_, err := fx.JS.PublishMsg(t.Context(), &nats.Msg{
		Subject: "join.j.in.0.a", Header: nats.Header{"content-type": {"application/x-ndjson; charset=utf-8"}},
		Data: []byte("{\"id\":0}\r\n\nbroken\n{\"id\":1}\n{\"id\":2}"),
	})
	testkit.Must(t, err)
	fx.Publish("b", ids(0, 2)...)
	equal(t, "waiting", fx.AwaitIn(6).Waiting, 1)
	awaitUnacked(t, fx, 1)

	fx.Publish("b", ids(2, 3)...)
	fx.AwaitSettled(7)
	awaitUnacked(t, fx, 0)
	sameRows(t, fx.Rows(), ids(0, 3))
	for _, msg := range fx.Output("join.j.out.>") {
		if lines := strings.Count(string(msg.Data), "\n"); lines > 2 || nats.Header(msg.Header).Get("Content-Type") != "application/x-ndjson" {
			t.Errorf("a message of %d rows has the headers %v", lines, msg.Header)
		}
	}
	l := fx.Dead()[0]
	equal(t, "letter", fmt.Sprintf("%s %d %d %s", l.Reason, l.Seq, l.Index, l.Raw), "invalid 1 1 broken")
}

func TestRowHeaders(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "name: j\nkey: [region, id]\nsources: {a: {}, b: {}}")
	fx.Work(worker.Options{})
	const record = `{"region":"a,b +é\r\n","id":5}`
	testkit.Must(t, fx.Feeder.Publish(t.Context(),
		feed.Record{Source: "b", Data: []byte(record), Header: nats.Header{"Traceparent": {"first"}, "Nats-Msg-Id": {"x"}}},
		feed.Record{Source: "a", Data: []byte(record), Header: nats.Header{"traceparent": {"second"}}},
	))
	fx.AwaitSettled(2)
	header := nats.Header(fx.Output("join.j.out.>")[0].Header)
	equal(t, "Join-Key", header.Get("Join-Key"), "a%2Cb%20%2B%C3%A9%0D%0A,5")
	equal(t, "traceparent", header.Get("traceparent"), "first")
	equal(t, "Nats-Msg-Id", header.Get("Nats-Msg-Id"), "")
}

func TestBadMessagesBecomeDeadLettersAndTheShardGoesOn(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs())
	fx.Work(worker.Options{})
	big := func(n int) string { return `{"id":1,"pad":"` + strings.Repeat("x", n) + `"}` }
	const whole = 1<<20 - len(`{"id":1,"pad":""}`) // what makes a message of just max_payload
	sent := []struct{ subject, data, want string }{
		{"4.a", `not json`, `4.invalid.a raw`},
		{"4.a", ``, `4.invalid.a raw`},
		{"4.a", "{\"id\":\"\xff\"}", `4.invalid.a raw`},
		{"4.a", `[1]`, `4.invalid.a record`},
		{"4.a", strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000), `4.invalid.a raw`},
		{"4.a", `{"id":1e999999999}`, `4.invalid.a record`},
		{"4.b", "{\n  \"x\": 1\n}", `4.no_key.b record`},
		{"4.a", `{"id":42}`, `4.wrong_shard.a record`},
		{"4.c", `{"id":1}`, `4.invalid.c record`},
		{"4.>", `{"id":1}`, `4.invalid._ record`},
		{"4.a", big(600_000), ``},
		{"4.a", big(whole), `4.duplicate.a 1 pointers`},
		{"4.b", big(600_000), `4.too_large.a 2 pointers`},
		{"4.a", `{"id":1}`, ``},
		{"4.b", `{"id":1}`, ``},
	}
	var want []string
	for _, m := range sent {
		_, err := fx.JS.Publish(t.Context(), "join.j.in."+m.subject, []byte(m.data))
		testkit.Must(t, err)
		if m.want != "" {
			want = append(want, m.want)
		}
	}
	report := fx.AwaitSettled(uint64(len(sent)))

	var got []string
	letters := fx.Dead()
	for i, msg := range fx.Output("join.j.dead.>") {
		holds := fmt.Sprint(len(letters[i].Records), " pointers")
		if letters[i].Raw != nil {
			holds = "raw"
		} else if letters[i].Record != nil {
			holds = "record"
		}
		got = append(got, strings.TrimPrefix(msg.Subject, "join.j.dead.")+" "+holds)
	}
	if !slices.Equal(got, want) {
		t.Errorf("dead letters:\n got %q\nwant %q", got, want)
	}
	sameRows(t, fx.Rows(), []string{`{"a":{"id":1},"b":{"id":1}}`})
	equal(t, "rows counted", report.Rows, 1)
	equal(t, "records of no source", report.Sources[2].In, 2)
}

func TestBacklogGivesTheResultOfALiveRun(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs("shards: 1", "timeout: 1s", "retries: 0", "select: [id]"))
	// The server's stamps decide, so the test looks at them and not at its sleeps.
	fx.Publish("a", ids(0, 2)...)
	fx.Publish("b", ids(0, 1)...)
	time.Sleep(1100 * time.Millisecond)
	fx.Publish("b", ids(1, 2)...)
	first, err := fx.Store.Shard(0).Next(t.Context(), 1)
	testkit.Must(t, err)
	third, err := fx.Store.Shard(0).Next(t.Context(), 3)
	testkit.Must(t, err)
	var want []string
	if third.Stamp.Sub(first.Stamp) <= time.Second {
		want = ids(0, 1)
	}

	fx.Work(worker.Options{})
	fx.AwaitSettled(4)
	sameRows(t, fx.Rows(), want)
	equal(t, "dead letters", len(fx.Dead()), 4-2*len(want))
}

func TestWaitingRecordsPastTheAckLimitStillJoin(t *testing.T) {
	t.Parallel()
	const n = 12_000
	fx := testkit.New(t, pairs("shards: 1", "timeout: 1h", "retries: 0", "select: [id]"))
	fx.Work(worker.Options{})
	fx.Publish("a", ids(0, n)...)
	equal(t, "acked early", fx.AwaitIn(n).AckedEarly, n-10_000)
	awaitUnacked(t, fx, 10_000)
	equal(t, "ack floor, as the oldest are un-acked", consumerInfo(t, fx).AckFloor.Stream, 0)

	fx.Publish("b", ids(0, n)...)
	fx.AwaitSettled(2 * n)
	awaitUnacked(t, fx, 0)
	sameRows(t, fx.Rows(), ids(0, n))
}

func TestOneEntryWithMoreRowsThanABatchHolds(t *testing.T) {
	t.Parallel()
	const n = 5000
	fx := testkit.New(t, pairs("match: all", "timeout: 1h", `select: ["b:n as id"]`))
	fx.Work(worker.Options{})
	partners := make([]string, n)
	for i := range partners {
		partners[i] = fmt.Sprintf(`{"id":"hot","n":%d}`, i)
	}
	fx.Publish("b", partners...)
	fx.Publish("a", `{"id":"hot"}`)
	testkit.Eventually(t, "all rows are counted", func() bool { return fx.Status().Rows == n })
	if !slices.Equal(fx.Rows(), ids(0, n)) {
		t.Error("the rows are not those of each partner in order")
	}
}

func TestCollectedRowPastMaxPayloadIsOneDeadLetter(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, `
name: j
key: id
match: collect
lateness: 0s
sources: {a: {time: t, unmatched: drop}, b: {time: t, unmatched: drop}}`)
	fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1,"t":100}`)
	fx.Publish("b", slices.Repeat([]string{`{"id":1,"t":101,"pad":"` + strings.Repeat("x", 400_000) + `"}`}, 3)...)
	fx.Publish("a", `{"id":1,"t":1000}`)
	fx.Publish("b", `{"id":1,"t":1000}`)
	equal(t, "rows", fx.AwaitIn(6).Rows, 0)
	letters := fx.Dead()
	if len(letters) != 1 || letters[0].Reason != "too_large" || len(letters[0].Records) != 4 {
		t.Errorf("got the dead letters %+v, want one too_large that points to 4 records", letters)
	}
}
