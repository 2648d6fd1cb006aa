package backup_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestUsersStreamIsLeftAloneAndChecked(t *testing.T) {
	t.Parallel()
	const file = settings + "shards: 2\nsources: {a: {from: mine.a}, b: {from: mine.b}}"
	serve := func() *testkit.Fixture {
		fx := testkit.Serve(t, nil)
		_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "MINE", Subjects: []string{"mine.>"}})
		testkit.Must(t, err)
		return fx
	}
	fx := serve().Create(file)
	w := fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 10)...)
	fx.Publish("b", ids(0, 5)...)
	fx.AwaitIn(15)
	dir := take(t, fx.Store)
	fx.Publish("b", ids(5, 10)...)
	fx.AwaitSettled(20)
	w.Stop()

	for want, other := range map[string]*testkit.Fixture{"is not on this server": testkit.Serve(t, nil), "made anew": serve()} {
		if warnings, err := restore(t, dir, other.JS); err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("got %q and %v, want a warning with %q", warnings, err, want)
		}
	}

	// Where the stream has lived on, nothing since the backup is lost.
	deleteJoin(t, fx)
	if warnings, err := restore(t, dir, fx.JS); err != nil || len(warnings) > 0 {
		t.Fatal(warnings, err)
	}
	fx.Work(worker.Options{})
	fx.AwaitSettled(20)
	sameRows(t, fx.Rows(), ids(0, 10))
}

func TestRestoredJoinReadsOnInAStreamThatHasGoneBack(t *testing.T) {
	t.Parallel()
	const file = settings + "shards: 2\nsources: {a: {from: mine.a}, b: {from: mine.b}}"
	fx := testkit.Serve(t, nil)
	makeAnew := func() {
		if err := fx.JS.DeleteStream(t.Context(), "MINE"); !errors.Is(err, jetstream.ErrStreamNotFound) {
			testkit.Must(t, err)
		}
		_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "MINE", Subjects: []string{"mine.>"}})
		testkit.Must(t, err)
	}
	makeAnew()
	w := fx.Create(file).Work(worker.Options{})
	fx.Publish("a", ids(0, 20)...)
	fx.AwaitIn(20)
	w.Stop()
	before := take(t, fx.Store)

	makeAnew()
	fx.Publish("b", ids(0, 5)...)
	w = fx.Work(worker.Options{})
	fx.AwaitIn(25)
	w.Stop()
	after := take(t, fx.Store)

	fx.Publish("b", ids(5, 30)...) // which takes the stream past its old end
	fx.Publish("a", ids(20, 30)...)
	for _, dir := range []string{before, after} {
		deleteJoin(t, fx)
		_, err := restore(t, dir, fx.JS)
		testkit.Must(t, err)
		w = fx.Work(worker.Options{})
		fx.AwaitSettled(60)
		sameRows(t, fx.Rows(), ids(0, 30))
		w.Stop()
	}
}

func TestRestoredJoinForwardsEveryRowThatItMakes(t *testing.T) {
	t.Parallel()
	const file = fed + "shards: 2\noutput: {subject: to.rows, create: true}"
	fx := testkit.New(t, file)
	forwarded := func(n uint64) (rows []string) {
		testkit.Eventually(t, "the rows are forwarded", func() bool {
			info, err := fx.Store.NATS.Stream("JOIN_j_TO").Info(t.Context())
			return err == nil && info.State.Msgs >= n
		})
		for e, err := range fx.Store.NATS.Walk(t.Context(), natsx.Span{Stream: "JOIN_j_TO", Filter: ">", From: 1, To: natsx.Forever}) {
			testkit.Must(t, err)
			rows = append(rows, string(e.Data))
		}
		return rows
	}
	pairs := func(from, to int) {
		fx.Publish("a", ids(from, to)...)
		fx.Publish("b", ids(from, to)...)
	}
	w := fx.Work(worker.Options{})
	pairs(0, 10)
	fx.AwaitSettled(20)
	dir := take(t, fx.Store)
	pairs(10, 30)
	forwarded(30)
	w.Stop()

	// The next rows take sequences that the target has seen, and must not pass for repeats.
	deleteJoin(t, fx)
	_, err := restore(t, dir, fx.JS)
	testkit.Must(t, err)
	pairs(30, 40)
	fx.Work(worker.Options{})
	sameRows(t, forwarded(40), ids(0, 40))
}

func TestChainWithATableGoesOn(t *testing.T) {
	t.Parallel()
	const second = "name: k\nshards: 2\nsources: {a: {from: {join: j}}}\ntables: {t: {bucket: T, by: a:id, wait: 1h}}\nselect: [t:id]"
	fx := testkit.New(t, fed+"shards: 2")
	first := fx.Feeder
	fx.Work(worker.Options{})
	bucket, err := fx.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "T"})
	testkit.Must(t, err)
	send := func(from, to int) {
		for id := from; id < to; id++ {
			record := []byte(ids(id, id+1)[0])
			_, err := bucket.Put(t.Context(), strconv.Itoa(id), record)
			testkit.Must(t, errors.Join(err, first.Publish(t.Context(), feed.Record{Source: "a", Data: record}, feed.Record{Source: "b", Data: record})))
		}
	}
	fx.Spec = testkit.Spec(t, second)
	fx.Store, err = store.Open(t.Context(), fx.JS, fx.Spec, provision.Create)
	testkit.Must(t, err)
	w := fx.Work(worker.Options{})
	send(0, 10)
	fx.AwaitSettled(10)
	dir := take(t, fx.Store)
	send(10, 20)
	w.Stop()

	warnings, err := restore(t, dir, testkit.New(t, fed+"shards: 2").JS)
	if said := strings.Join(warnings, "\n"); err != nil || !strings.Contains(said, "had read stream JOIN_j_OUT up to") || !strings.Contains(said, "KV_T is not on this server") {
		t.Errorf("beside a new first join and no bucket: got %q and %v", said, err)
	}

	deleteJoin(t, fx)
	if warnings, err := restore(t, dir, fx.JS); err != nil || len(warnings) > 0 {
		t.Fatal(warnings, err)
	}
	fx.Work(worker.Options{})
	fx.AwaitSettled(20)
	sameRows(t, fx.Rows(), ids(0, 20))
}

func deleteJoin(t *testing.T, fx *testkit.Fixture) {
	t.Helper()
	for _, config := range provision.Configs(fx.Spec) {
		testkit.Must(t, fx.Store.NATS.Stream(config.Name).Delete(t.Context()))
	}
}
