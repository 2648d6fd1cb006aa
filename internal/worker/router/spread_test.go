package router_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// spread is a join whose source b is on b.*, which the stream B has only a part of.
func spread(from string, settings ...string) string {
	return "name: j\nshards: 2\nkey: id\nselect: [id]\nretries: 0\nsources: {a: {from: a.x}, b: {where: id >= 0, from: {subject: b.*, " + from + "}}}\n" + strings.Join(settings, "\n")
}

func plain(name, subject string) jetstream.StreamConfig {
	return jetstream.StreamConfig{Name: name, Subjects: []string{subject}}
}

func streamsRead(r *status.Report) (streams []string) {
	for _, s := range r.Router.Sources {
		streams = append(streams, s.Stream)
	}
	return streams
}

func TestStreamsOfOneSourceAreMergedByTimeAndReadOnce(t *testing.T) {
	t.Parallel()
	fx := serve(t, plain("B2", "b.y"), plain("B3", "b.z"))
	var want []string
	send := func(from, to int) {
		for id := from; id < to; id++ {
			produce(t, fx, []string{"b.x", "b.z", "b.y", "b.y"}[id%4], id)
			want = append(want, fmt.Sprintf(`{"id":%d}`, id))
		}
	}
	send(0, 40)
	w := fx.Create("name: j\nselect: [id]\nsources: {b: {from: b.*}}").Work(worker.Options{})
	fx.AwaitSettled(40)
	w.Stop()
	send(40, 60)
	create(t, fx, plain("B4", "b.w"))
	produce(t, fx, "b.w", -1)
	want = append(want, `{"id":-1}`)
	send(60, 80)
	fx.Work(worker.Options{})
	report := fx.AwaitSettled(81)
	equal(t, "rows", fmt.Sprint(fx.Rows()), fmt.Sprint(want))
	equal(t, "streams", fmt.Sprint(streamsRead(report)), "[B2 B3 B B4]")
}

func TestStreamThatAppearsLaterCausesNoTimeout(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	w := fx.Create(spread("", "timeout: 1s")).Work(worker.Options{})
	for n := range 3 {
		subject := fmt.Sprint("b.", n)
		create(t, fx, plain(fmt.Sprint("B", n), subject))
		produce(t, fx, subject, n)
		produce(t, fx, "a.x", n)
		fx.AwaitSettled(uint64(2*n + 2))
	}
	// On a backlog, the join's time could run past the whole wait before the stream is found.
	w.Stop()
	create(t, fx, plain("LATE", "b.late"))
	produce(t, fx, "a.x", 3)
	produce(t, fx, "b.late", 3, -1)
	produce(t, fx, "a.x", 4)
	paired := fx.Status().Time
	testkit.Eventually(t, "the wait is over", func() bool { return fx.Status().Time.Sub(paired) > fx.Spec.Timeout })
	fx.Work(worker.Options{})
	report := fx.AwaitSettled(10)
	equal(t, "rows, and timeouts of a and of b", fmt.Sprint(report.Rows, report.Sources[0].Dead["timeout"], report.Sources[1].Dead["timeout"]), "4 1 0")

	s, err := store.Open(t.Context(), fx.JS, fx.Spec, provision.Inspect)
	testkit.Must(t, err)
	keys, err := explain.ParseKeys(s.Spec, "", []string{"-1"})
	testkit.Must(t, err)
	story, err := explain.Keys(t.Context(), s, keys, explain.Options{Limit: 5, Progress: &testkit.Buffer{}})
	testkit.Must(t, err)
	mentions(t, strings.Join(story, "\n"), "LATE")
}

func TestEachStreamOfASourceHasItsOwnBacklogLossesAndRewinds(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	fx.Create(spread("", "timeout: 1h"))
	short := plain("SHORT", "b.y")
	short.MaxMsgs = 2
	create(t, fx, short)
	produce(t, fx, "b.y", 1, 2, 3, 4, 5)
	w := fx.Work(worker.Options{})
	fx.AwaitIn(2)
	w.Stop()

	produce(t, fx, "b.x", 6)
	produce(t, fx, "b.y", 7, 8)
	b, _ := fx.Status().RoutedInput("b")
	equal(t, "backlog and missed", fmt.Sprint(b.Backlog, b.Missed), "3 3")
	mentions(t, fx.Status().Text(), "stream SHORT deleted 3 of its messages")

	testkit.Must(t, fx.JS.DeleteStream(t.Context(), "SHORT"))
	mentions(t, fx.Status().Text(), "list the other streams in from.stream")
	create(t, fx, short)
	produce(t, fx, "b.y", 9)
	fx.Work(worker.Options{})
	report := fx.AwaitIn(4)
	equal(t, "records", report.Sources[1].In, 4)
	equal(t, "B and SHORT have gone back", fmt.Sprint(!report.Router.Sources[1].Rewound.IsZero(), !report.Router.Sources[2].Rewound.IsZero()), "false true")
}

func TestListOfStreamsMayChange(t *testing.T) {
	t.Parallel()
	fx := serve(t, plain("B2", "b.y"), plain("B3", "b.z"))
	id := 0
	step := func(from string, in uint64, streams string, subjects ...string) {
		t.Helper()
		for _, subject := range subjects {
			id++
			produce(t, fx, subject, id)
		}
		w := fx.Create(spread(from, "timeout: 1h")).Work(worker.Options{})
		fx.AwaitIn(in)
		w.Stop()
		report := fx.Status()
		equal(t, from, fmt.Sprint(report.Sources[1].In, slices.Sorted(slices.Values(streamsRead(report)))), fmt.Sprint(in, " ", streams))
	}
	step("stream: [B, B2]", 2, "[A B B2]", "b.z", "b.x", "b.y")
	testkit.Must(t, fx.JS.DeleteStream(t.Context(), "B2"))
	step("stream: [B, B3]", 4, "[A B B3]", "b.z")
	step("stream: B", 5, "[A B]", "b.z", "b.x")
	step("", 7, "[A B B3]", "b.x")
}

func TestTableInSeveralStreamsLoadsEachKeysLastChange(t *testing.T) {
	t.Parallel()
	fx := serve(t, plain("B2", "b.y"))
	for n, subject := range []string{"b.x", "b.y", "b.y", "b.x"} {
		_, err := fx.JS.Publish(t.Context(), subject, fmt.Appendf(nil, `{"id":%d,"v":%d}`, n/2, n))
		testkit.Must(t, err)
	}
	produce(t, fx, "a.x", 0, 1)
	fx.Create("name: j\nshards: 1\nkey: id\nselect: [id, b:v]\nsources: {a: {from: a.x}}\ntables: {b: {from: b.*, key: id, by: a:id}}").Work(worker.Options{})
	fx.AwaitSettled(2)
	equal(t, "rows", fmt.Sprint(fx.Rows()), `[{"id":0,"v":1} {"id":1,"v":3}]`)
}

func TestStreamsThatWouldRepeatRecordsAreRefused(t *testing.T) {
	t.Parallel()
	sourcing := plain("ALL", "b.y")
	sourcing.Sources = []*jetstream.StreamSource{{Name: "B"}}
	fx := serve(t)
	create(t, fx, sourcing)
	create(t, fx, jetstream.StreamConfig{Name: "COPY", Mirror: &jetstream.StreamSource{Name: "B"}})
	for _, from := range []string{"", "stream: [B, COPY]", "stream: [ALL, COPY]"} {
		_, err := store.Open(t.Context(), fx.JS, testkit.Spec(t, spread(from)), provision.Create)
		mentions(t, fmt.Sprint(err), "each record would be read twice")
	}
}

func TestLaterStreamThatCannotBeReadBlocksTheJoinAndSaysWhy(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	fx.Create(spread("", "timeout: 100ms"))
	queue := plain("JOBS", "b.jobs")
	queue.Retention = jetstream.WorkQueuePolicy
	create(t, fx, queue)
	produce(t, fx, "a.x", 1)
	fx.Work(worker.Options{})
	fx.Await("the status names the stream", func(r *status.Report) bool { return strings.Contains(r.Text(), "stream JOBS is a work queue") })
	equal(t, "dead letters", len(fx.Dead()), 0)
}

func TestSubjectThatStartsWithAWildcardLeavesBucketsAndJoinsAlone(t *testing.T) {
	t.Parallel()
	fx := serve(t, plain("EU", "eu.orders.*.created"))
	produce(t, fx, "eu.orders.1.created", 1)
	fx.Create("name: j\nsources: {a: {from: '*.*.*.created'}}").Work(worker.Options{})
	equal(t, "streams", fmt.Sprint(streamsRead(fx.AwaitSettled(1))), "[EU]")
}
