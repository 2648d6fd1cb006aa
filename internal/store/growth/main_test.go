package growth_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/apply"
	"github.com/jetjoin/jetjoin/internal/ops/backup"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestMain(m *testing.M) {
	testkit.MostlyWaiting()
	os.Exit(m.Run())
}

const (
	settings = "name: j\nkey: id\ntimeout: 1h\nretries: 0\nshards: 2\nselect: [id]\n"
	fed      = settings + "sources: {a: {}, b: {}}\n"
	routed   = settings + "sources: {a: {from: {subject: in.a, create: true}}, b: {from: {subject: in.b, create: true}}}\n"
)

// bothWays runs a test for a join without from, and for one with it.
func bothWays(t *testing.T, test func(t *testing.T, file string)) {
	t.Parallel()
	for name, file := range map[string]string{"fed": fed, "routed": routed} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, file)
		})
	}
}

// records returns a record for each id from one up to another. The id stands for # in the fields.
func records(from, to int, fields string) (all []string) {
	for id := from; id < to; id++ {
		all = append(all, strings.ReplaceAll(`{"id":#`+fields+`}`, "#", fmt.Sprint(id)))
	}
	return all
}

// started returns a join whose shards have all had a worker, and that worker.
func started(t *testing.T, file string) (*testkit.Fixture, testkit.Worker) {
	t.Helper()
	fx := testkit.New(t, file)
	w := fx.Work(worker.Options{})
	awaitStart(fx)
	return fx, w
}

func awaitStart(fx *testkit.Fixture) {
	fx.Await("every shard has started", func(r *status.Report) bool {
		return !slices.ContainsFunc(r.Shards, func(s status.Shard) bool { return s.Mark.Snapshot.Name == "" })
	})
}

// applyShards runs worker apply with a file that has a number of shards.
func applyShards(t *testing.T, fx *testkit.Fixture, shards int, yes bool) (string, error) {
	t.Helper()
	s, err := store.Open(t.Context(), fx.JS, spec.WithShards(fx.Spec, shards), provision.Inspect)
	testkit.Must(t, err)
	lines, err := apply.Run(t.Context(), s, yes)
	return strings.Join(lines, "\n"), err
}

func begin(t *testing.T, fx *testkit.Fixture, shards int) {
	t.Helper()
	_, err := applyShards(t, fx, shards, true)
	testkit.Must(t, err)
}

// awaitGrowth waits until the join has grown, and gives the fixture a store that knows it.
func awaitGrowth(t *testing.T, fx *testkit.Fixture, shards int) {
	t.Helper()
	fx.Await("the join has grown", func(r *status.Report) bool { return len(r.Shards) == shards && !r.Growth.UnderWay() })
	var err error
	fx.Store, err = fx.Store.Latest(t.Context())
	testkit.Must(t, err)
}

func grow(t *testing.T, fx *testkit.Fixture, shards int) {
	t.Helper()
	begin(t, fx, shards)
	awaitGrowth(t, fx, shards)
}

// publishBy publishes as a hand-made producer does that hashes by a number of shards. With from, nobody hashes.
func publishBy(t *testing.T, fx *testkit.Fixture, shards int, source string, all ...string) {
	t.Helper()
	if fx.Spec.Routed() {
		fx.Publish(source, all...)
		return
	}
	for _, data := range all {
		var rec struct{ ID json.Number }
		testkit.Must(t, json.Unmarshal([]byte(data), &rec))
		_, err := fx.JS.Publish(t.Context(), names.In(fx.Spec.Name, names.Shard(shards, rec.ID.String()), source), []byte(data))
		testkit.Must(t, err)
	}
}

// awaitRows waits for as many rows as are wanted, and compares them in any order.
func awaitRows(t *testing.T, fx *testkit.Fixture, want []string) *status.Report {
	t.Helper()
	report := fx.Await("the rows are made", func(r *status.Report) bool { return r.Rows >= uint64(len(want)) })
	sameLines(t, "rows", fx.Rows(), want)
	if dead := fx.Dead(); len(dead) > 0 {
		t.Errorf("there are %d dead letters, such as %+v", len(dead), dead[0])
	}
	return report
}

func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Fatalf("got %d %s, want %d:\n%.1500s\nwant:\n%.1500s", len(got), what, len(want), strings.Join(got, " "), strings.Join(want, " "))
	}
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// linesIn waits until a stream has a number of lines, and returns all that it has.
func linesIn(t *testing.T, fx *testkit.Fixture, stream string, count int) (lines []string) {
	t.Helper()
	next := uint64(1)
	testkit.Eventually(t, "the rows are in "+stream, func() bool {
		info, err := fx.Store.NATS.Stream(stream).Info(t.Context())
		testkit.Must(t, err)
		for e, err := range fx.Store.NATS.Scan(t.Context(), natsx.Span{Stream: stream, Filter: ">", From: next, To: info.State.LastSeq}) {
			testkit.Must(t, err)
			lines, next = append(lines, strings.Fields(string(e.Data))...), e.Seq+1
		}
		return len(lines) >= count
	})
	return lines
}

func takeBackup(t *testing.T, fx *testkit.Fixture) string {
	t.Helper()
	dir := t.TempDir()
	b, err := backup.Take(t.Context(), fx.Store, dir, io.Discard)
	testkit.Must(t, err)
	testkit.Must(t, b.Close())
	return dir
}

func restore(t *testing.T, dir string, js jetstream.JetStream) {
	t.Helper()
	b, err := backup.Open(t.Context(), dir)
	testkit.Must(t, err)
	defer b.Close()
	_, err = b.Restore(t.Context(), js, backup.Options{Progress: io.Discard})
	testkit.Must(t, err)
}
