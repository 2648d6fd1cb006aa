package retry_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func awaitOutput(t *testing.T, b *testkit.Fixture, rows, letters int) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprintf("there are %d rows and %d letters", rows, letters), func() bool { return len(b.Rows()) >= rows && len(b.Dead()) >= letters })
}

// awaitKeys waits until the shards have so many keys of the first table between them.
func awaitKeys(t *testing.T, b *testkit.Fixture, want int) {
	t.Helper()
	testkit.Eventually(t, "the table has its keys", func() bool {
		var keys int
		for n := range b.Spec.Shards {
			if m, _, err := b.Store.Output.Mark(t.Context(), n); err == nil && len(m.Tables) > 0 {
				keys += m.Tables[0].Keys
			}
		}
		return keys == want
	})
}

// change publishes to the table t of a join with one shard.
func change(t *testing.T, b *testkit.Fixture, changes ...string) {
	t.Helper()
	for _, data := range changes {
		_, err := b.JS.Publish(t.Context(), cmp.Or(b.Spec.Tables[0].From.Subject, "join.j.in.0.t"), []byte(data))
		testkit.Must(t, err)
	}
}

func wantRows(t *testing.T, b *testkit.Fixture, want ...string) {
	t.Helper()
	b.Await("all is read", func(r *status.Report) bool { return r.Backlog == 0 })
	if got := slices.Sorted(slices.Values(b.Rows())); !slices.Equal(got, want) {
		t.Errorf("the rows are %q, want %q", got, want)
	}
}

func TestNotFoundRedoesTheLookupAlone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		settings string
		bs       int // records of b
		want     []string
	}{
		"lookup":  {"select: ['a:n', name], sources: {a: {%s}}", 0, []string{`{"n":1,"name":"Ann"}`, `{"n":2,"name":"Bob"}`}},
		"one":     {"timeout: 1h, retries: 0, select: ['a:n', 'b:m', name], sources: {a: {%s}, b: {%s}}", 2, []string{`{"n":1,"m":1,"name":"Ann"}`, `{"n":2,"m":2,"name":"Bob"}`}},
		"all":     {"match: all, timeout: 1h, select: ['a:n', 'b:m', name], sources: {a: {%s}, b: {%s}}", 1, []string{`{"n":1,"m":1,"name":"Ann"}`, `{"n":2,"m":1,"name":"Bob"}`}},
		"collect": {"match: collect, timeout: 3s, select: ['a:n', 'b:m', name], sources: {a: {%s}, b: {%s}}", 2, []string{`{"n":1,"m":[1,2],"name":"Ann"}`, `{"n":2,"m":[1,2],"name":"Bob"}`}},
	} {
		for _, routed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " routed ", routed), func(t *testing.T) {
				t.Parallel()
				file := "{name: j, key: id, shards: 1, tables: {t: {%s key: k, by: 'a:c', fields: [name], wait: 0s}}, " + c.settings + "}"
				for _, input := range []string{"t", "a", "b"} {
					from := ""
					if routed {
						from = "from: {subject: " + input + ", create: true},"
					}
					file = strings.Replace(file, "%s", from, 1)
				}
				b := testkit.New(t, file)
				change(t, b, `{"k":"ann","name":"Ann"}`)
				for i, customer := range []string{"ann", "bob"} {
					if b.Publish("a", fmt.Sprintf(`{"id":7,"n":%d,"c":%q}`, i+1, customer)); i < c.bs {
						b.Publish("b", fmt.Sprintf(`{"id":7,"m":%d}`, i+1))
					}
				}
				w := b.Work(worker.Options{})
				awaitOutput(t, b, 1, 1)

				run(t, b, retry.Options{}, "fed 1 not_found of a", "fed 1 dead letter")
				awaitOutput(t, b, 1, 2) // it is still missing
				change(t, b, `{"k":"bob","name":"Bob"}`)
				awaitKeys(t, b, 2)
				w.Stop()
				run(t, b, retry.Options{Reason: record.NotFound}, "fed 1 not_found of a", "skipped 1 not_found of a: already fed", "fed 1 dead letter")
				b.Work(worker.Options{})
				awaitOutput(t, b, 2, 2)
				wantRows(t, b, c.want...)
			})
		}
	}
}

func TestInvalidRowIsMadeOnceTheExpressionIsCorrected(t *testing.T) {
	t.Parallel()
	const file = "{name: j, key: id, shards: 3, timeout: 1h, retries: 0, select: [id, x], compute: {x: %s}, sources: {a: {%s}, b: {}}}"
	b := testkit.New(t, fmt.Sprintf(file, "a.v * 2", ""))
	b.Publish("a", `{"id":1,"v":"abc"}`, `{"id":2,"v":"test"}`)
	b.Publish("b", `{"id":1}`, `{"id":2}`)
	work(b, 4)
	b.Create(fmt.Sprintf(file, "upper(a.v)", `where: v != "test"`))
	w := b.Work(worker.Options{})
	b.Publish("a", `{"id":1,"v":"test"}`)
	b.AwaitIn(5)
	run(t, b, retry.Options{}, "fed 1 invalid of a", "skipped 1 invalid of a: this join file's where leaves", "fed 1 dead letter")
	awaitOutput(t, b, 1, 2)
	w.Stop()
	wantRows(t, b, `{"id":1,"x":"ABC"}`)
}

func TestElementGoesAloneAndIsNoRepeat(t *testing.T) {
	t.Parallel()
	b := testkit.Serve(t, nil)
	products, err := b.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "P"})
	testkit.Must(t, err)
	put := func(sku string) {
		_, err := products.PutString(t.Context(), sku, `{"price":5}`)
		testkit.Must(t, err)
	}
	put("x")
	b.Create(`{name: j, shards: 2, select: [sku, price], tables: {p: {bucket: P, by: "a:sku", wait: 0s}},
  sources: {a: {from: {subject: a, create: true}, each: skus as sku, dedupe: event}}}`)
	b.Publish("a", `{"event":1,"skus":["x","y"]}`)
	b.Work(worker.Options{})
	awaitOutput(t, b, 1, 1)
	put("y")
	awaitKeys(t, b, 2)
	run(t, b, retry.Options{}, "fed 1 not_found of a", "fed 1 dead letter")
	awaitOutput(t, b, 2, 1)
	wantRows(t, b, `{"sku":"x","price":5}`, `{"sku":"y","price":5}`)
}

func TestLettersThatTheFileOrATableRulesOut(t *testing.T) {
	t.Parallel()
	const file = "{name: j, shards: 1, sources: {a: {%s}}, tables: {t: {key: k, by: 'a:c', wait: 0s, %s}}}"
	b := testkit.New(t, fmt.Sprintf(file, "", "compute: {double: v * 2}"))
	change(t, b, `{"k":1,"v":"old"}`, `{"k":1,"v":2}`)
	b.Publish("a", `{"c":2}`)
	work(b, 1)
	b.Create(fmt.Sprintf(file, "where: c != 2", ""))
	testkit.Must(t, retry.Options{Source: "t"}.Check(b.Spec))
	run(t, b, retry.Options{Source: "t"}, "skipped 1 invalid of t: a table's change is never fed again", "fed 0")
	run(t, b, retry.Options{Source: "a"}, "skipped 1 not_found of a: this join file's where leaves", "fed 0")
}

func TestRowTooLargeForItsLetterIsNotFedInPart(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, "{name: j, key: id, shards: 1, match: all, sources: {a: {}, b: {}}, tables: {t: {key: k, by: 'a:id', wait: 0s}}}")
	large := fmt.Sprintf(`{"id":1,"pad":%q}`, strings.Repeat("x", 600_000))
	b.Publish("a", large)
	b.Publish("b", large)
	work(b, 2)
	run(t, b, retry.Options{}, "skipped 1 not_found of a: the row's records were too large", "fed 0")
}

func TestRowThatOverflowedWhileItWaited(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, "{name: j, key: id, shards: 1, max_waiting: 60kB, select: [id], sources: {a: {}, b: {}}, tables: {t: {key: k, by: 'a:c', wait: 1h}}}")
	for id := range 2 {
		b.Publish("a", fmt.Sprintf(`{"id":%d,"c":"x","pad":%q}`, id, strings.Repeat("x", 40_000)))
		b.Publish("b", fmt.Sprintf(`{"id":%d}`, id))
	}
	change(t, b, `{"k":"x"}`)
	b.Work(worker.Options{})
	awaitOutput(t, b, 1, 1)
	run(t, b, retry.Options{}, "fed 1 overflow of a", "fed 1 dead letter")
	awaitOutput(t, b, 2, 1)
	wantRows(t, b, `{"id":0}`, `{"id":1}`)
}

func TestLateRowStaysWhole(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, `{name: j, key: id, shards: 1, lateness: 0s, idle: 1h, select: [id],
  sources: {a: {time: at}, b: {time: at}}, tables: {t: {key: k, by: 'a:c', time: at, wait: 0s}}}`)
	change(t, b, `{"k":"x","at":1700005000}`)
	for id, at := range []int{1700009000, 1700000000} {
		b.Publish("a", fmt.Sprintf(`{"id":%d,"c":"x","at":%d}`, id, at))
		b.Publish("b", fmt.Sprintf(`{"id":%d,"at":%d}`, id, at))
	}
	b.Work(worker.Options{})
	awaitOutput(t, b, 1, 1)
	run(t, b, retry.Options{}, "fed 1 late of a", "fed 1 dead letter")
	awaitOutput(t, b, 1, 2)
	if again := b.Dead()[1]; again.Reason != record.Late || len(again.Row) != 2 {
		t.Errorf("the table has no more than before, and the row became %+v", again)
	}
	wantRows(t, b, `{"id":0}`)
}
