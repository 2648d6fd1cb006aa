package worker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// briefRows is a join whose rows last a second. Its output mapping is left open.
const briefRows = "name: j\nkey: id\nsources: {a: {}, b: {}}\nselect: [id]\nshards: 2\ntimeout: 1h\nretries: 0\noutput: {max_age: 1s"

// outlive waits until all that the output stream now holds is older than an age.
func outlive(t *testing.T, fx *testkit.Fixture, age time.Duration) {
	t.Helper()
	time.Sleep(time.Until(stream(t, fx, outStream).CachedInfo().State.LastTime.Add(age)))
}

func TestRestartPastMaxAgeKeepsEveryShardsPlace(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	serve := func() *testkit.Fixture {
		return testkit.Serve(t, func(o *server.Options) { o.StoreDir = dir }).Create(briefRows + "}")
	}
	fx := serve()
	w := fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 20)...)
	fx.Publish("b", ids(0, 10)...)
	fx.AwaitIn(30)
	w.Stop()
	outlive(t, fx, 1200*time.Millisecond)
	testkit.Must(t, fx.Server.Close())

	fx = serve()
	if marks := len(fx.Output("join.j.mark.>")); marks != 2 {
		t.Fatalf("%d of 2 marks are left after the restart", marks)
	}
	fx.Work(worker.Options{})
	fx.Publish("b", ids(10, 20)...)
	equal(t, "rows", fx.AwaitSettled(40).Rows, 20)
}

func TestRowsWaitForABlockedTargetPastMaxAge(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	config := jetstream.StreamConfig{Name: "MINE", Subjects: []string{"mine"}, MaxMsgs: 4, Discard: jetstream.DiscardNew}
	_, err := fx.JS.CreateStream(t.Context(), config)
	testkit.Must(t, err)
	fx.Create(briefRows + ", subject: mine}").Work(worker.Options{})
	fx.Publish("a", ids(0, 10)...)
	fx.Publish("b", ids(0, 10)...)
	fx.AwaitSettled(20)
	outlive(t, fx, 2*time.Second)
	if rows := len(fx.Rows()); rows < 6 {
		t.Fatalf("%d rows are left, and 6 have not been sent", rows)
	}

	config.MaxMsgs = -1
	_, err = fx.JS.UpdateStream(t.Context(), config)
	testkit.Must(t, err)
	r := fx.Await("the rows are sent", func(r *status.Report) bool { return r.Forwarder.Sent+r.Forwarder.Expired >= 10 })
	equal(t, "expired rows", r.Forwarder.Expired, 0)
	equal(t, "rows in the target", stream(t, fx, "MINE").CachedInfo().State.Msgs, 10)
	testkit.Eventually(t, "the rows that were sent are trimmed", func() bool { return len(fx.Rows()) == 0 })
}

func TestRowsWaitForAReaderPastMaxAge(t *testing.T) {
	t.Parallel()
	const second = "name: second\nkey: id\nkeep: 4s\nshards: 1\ntimeout: 1h\nretries: 0\nsources: {first: {from: {join: j}}, c: {from: {subject: c, create: true}}}"
	fx := testkit.New(t, briefRows+"}")
	fx.Work(worker.Options{})
	reader := *fx
	w := reader.Create(second).Work(worker.Options{})
	testkit.Eventually(t, "the reader has registered", func() bool { return fx.Store.Bucket.IsRead(t.Context()) })
	w.Stop()

	fx.Publish("a", ids(0, 10)...)
	fx.Publish("b", ids(0, 10)...)
	fx.AwaitSettled(20)
	time.Sleep(2 * time.Second) // twice max_age
	sameRows(t, fx.Rows(), ids(0, 10))

	reader.Work(worker.Options{})
	reader.AwaitIn(10)
	testkit.Eventually(t, "the rows that were read are trimmed", func() bool { return len(fx.Rows()) == 0 })
}

func TestTrimmingMovesAQuietShardsMarkAndItsOwnerGoesOn(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, briefRows+"}")
	fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 20)...)
	fx.Publish("b", append(ids(0, 10), "not JSON")...)
	fx.AwaitIn(31)
	end := stream(t, fx, outStream).CachedInfo().State.LastSeq
	testkit.Eventually(t, "only the marks are left, at new places", func() bool {
		state := stream(t, fx, outStream).CachedInfo().State
		return state.FirstSeq > end && state.Msgs == 2
	})
	fx.Publish("b", ids(10, 20)...)
	equal(t, "rows", fx.AwaitSettled(41).Rows, 20)
	for shard := range 2 {
		m, _, err := fx.Store.Output.Mark(t.Context(), shard)
		testkit.Must(t, err)
		equal(t, "owners that the shard has had", m.Epoch, 1)
	}
}

func TestFullOutputStreamFreesItselfByAge(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, strings.Replace(briefRows, "select: [id]", "keep: 1ms", 1)+"}")
	config := stream(t, fx, outStream).CachedInfo().Config
	config.MaxBytes = 150_000
	_, err := fx.JS.UpdateStream(t.Context(), config)
	testkit.Must(t, err)
	fx.Work(worker.Options{NoCreate: true})
	for id := range uint64(5) { // of which the stream has room for two
		fx.Publish("a", fmt.Sprintf(`{"id":%d}`, id))
		fx.Publish("b", fmt.Sprintf(`{"id":%d,"pad":%q}`, id, strings.Repeat("x", 60_000)))
		equal(t, "rows", fx.AwaitSettled(2*id+2).Rows, id+1)
	}
}

// giveMaxAge makes the output stream as an earlier release has it.
func giveMaxAge(t *testing.T, fx *testkit.Fixture, age time.Duration, metadata map[string]string) {
	config := stream(t, fx, outStream).CachedInfo().Config
	config.MaxAge, config.Metadata = age, metadata
	_, err := fx.JS.UpdateStream(t.Context(), config)
	testkit.Must(t, err)
}

func TestWorkerTakesMaxAgeOffTheOutputStream(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, briefRows+"}")
	giveMaxAge(t, fx, time.Second, nil)
	fx.Create(briefRows + "}") // a feeder goes on meanwhile

	err := worker.Run(t.Context(), fx.JS, fx.Spec, worker.Options{NoCreate: true})
	mentions(t, fmt.Sprint(err), "JOIN_j_OUT has max_age: 1s", "worker apply", "jetjoin.max_age to 1s")

	isOff := func() bool {
		config := stream(t, fx, outStream).CachedInfo().Config
		return config.MaxAge == 0 && config.Metadata["jetjoin.max_age"] == "1s"
	}
	fx.Work(worker.Options{})
	testkit.Eventually(t, "it is off", isOff)
	fx.Await("the worker has started", func(r *status.Report) bool { return len(r.Workers) == 1 })
	giveMaxAge(t, fx, time.Hour, map[string]string{"jetjoin.max_age": "1s"}) // as an old worker does when it starts
	testkit.Eventually(t, "it is off again", isOff)
}
