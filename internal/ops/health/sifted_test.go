package health_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestWhatTheFileLeavesOutIsShownAndNoProblem(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "name: j\nkey: id\nshards: 1\nwhere: a.id > 0\nsources:\n  a:\n    where: id < 3\n  b: {dedupe: id}")
	fx.Work(worker.Options{})
	fx.Publish("a", records(0, 33)...)
	fx.Publish("b", slices.Repeat(records(0, 3), 8)...)
	r := fx.AwaitSettled(57)
	is(t, r, "ok", "rows: 2 (and 1 filtered)")
	const want = "FILTERED REPEATED DEAD a 33 0 3 0 30 0 0 b 24 0 3 0 0 21 0"
	if text := r.Text(); !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
		t.Errorf("got:\n%s", text)
	}
}

func TestSourceThatIsAllFiltered(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, hasty+"name: j\nkey: id\nshards: 1\nsources:\n  a: {unmatched: drop}\n  b:\n    where: id < 0")
	fx.Work(worker.Options{})
	fx.Publish("a", records(0, 10)...)
	fx.Publish("b", records(0, 10)...)
	is(t, fx.AwaitSettled(20), "degraded source_silent", "source b has had only records that are filtered")
}

func TestRowsThatMostlyDie(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs+"compute:\n  double: b.price * 2")
	fx.Work(worker.Options{})
	fx.Publish("a", records(0, 10)...)
	for _, record := range records(0, 10) {
		fx.Publish("b", strings.Replace(record, "}", `,"price":"abc"}`, 1))
	}
	r := fx.AwaitSettled(20)
	is(t, r, "degraded mostly_dead", "10 of the last 10 records to be settled, or their rows")
	passes(t, r)
}

func TestTableThatHasMissedChanges(t *testing.T) {
	t.Parallel()
	fx := serveStreams(t,
		jetstream.StreamConfig{Name: "A", Subjects: []string{"a"}},
		jetstream.StreamConfig{Name: "T", Subjects: []string{"t"}, MaxMsgs: 1},
	).Create("name: j\nshards: 1\nsources: {a: {from: a}}\ntables:\n  t: {from: t, key: id, by: 'a:id'}")
	for _, change := range records(0, 4) {
		_, err := fx.JS.Publish(t.Context(), "t", []byte(change))
		testkit.Must(t, err)
	}
	fx.Work(worker.Options{})
	fx.Publish("a", `{"id":3}`)
	r := fx.Await("the row is made", func(r *status.Report) bool { return r.Rows == 1 })
	is(t, r, "degraded missed_messages", "table t: its stream has lately deleted 3 of")
	passes(t, r)
}
