package retry_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const pair = "{name: j, key: id, shards: 1, timeout: 1h, retries: 0, sources: {a: {}, b: {}}}"

var duplicates = retry.Options{Reason: record.Duplicate}

// run checks that a run's lines start as given.
func run(t *testing.T, b *testkit.Fixture, options retry.Options, want ...string) {
	t.Helper()
	summary, err := retry.Run(t.Context(), b.Store, options)
	testkit.Must(t, err)
	if got := summary.Lines(); !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// work has a worker read all there is, which is n records since the join began.
func work(b *testkit.Fixture, n uint64) {
	w := b.Work(worker.Options{})
	b.AwaitIn(n)
	w.Stop()
}

func TestFiltersAndDryRun(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, pair)
	b.Publish("a", `{"id":1}`, `{"id":1}`, `{}`, `not JSON`)
	b.Publish("b", `{"id":2}`, `{"id":2}`)
	work(b, 6)

	run(t, b, retry.Options{DryRun: true}, "would skip 1 duplicate of a", "would skip 1 duplicate of b",
		"would skip 1 no_key of a", "would skip 1 invalid of a", "would feed 0 dead letters")
	run(t, b, retry.Options{Reason: record.Duplicate, DryRun: true}, "would feed 1 duplicate of a", "would feed 1 duplicate of b", "would feed 2 dead letters")
	if backlog := b.Status().Backlog; backlog != 0 {
		t.Fatalf("a dry run wrote %d entries", backlog)
	}
	run(t, b, retry.Options{Reason: record.Duplicate, Source: "b"}, "fed 1 duplicate of b", "fed 1 dead letter")
	run(t, b, duplicates, "fed 1 duplicate of a", "skipped 1 duplicate of b: already fed", "fed 1 dead letter")
}

func TestDuplicatesMustBeAskedFor(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, strings.Replace(pair, "shards: 1", "shards: 1, duplicates: replace, select: [a:v]", 1))
	b.Publish("a", `{"id":1,"v":"old"}`, `{"id":1,"v":"new"}`)
	work(b, 2)
	run(t, b, retry.Options{}, "skipped 1 duplicate of a: a duplicate could take a later partner, or replace a newer record: to accept that, add --reason duplicate", "fed 0")
	b.Publish("b", `{"id":1}`)
	work(b, 3)
	wantRows(t, b, `{"v":"new"}`)
	run(t, b, duplicates, "fed 1 duplicate of a", "fed 1")
}

func TestKeepsSubjectHeadersAndStoredTime(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, `{name: j, key: $header.Order, shards: 1, timeout: 1h, retries: 0,
  sources: {a: {from: {subject: "a.*", create: true}}, b: {from: {subject: b, create: true}}}}`)
	rec := feed.Record{Source: "a", Data: []byte(`{"n":1.50}`), Header: nats.Header{"Order": {"7"}}}
	testkit.Must(t, b.Feeder.Publish(t.Context(), rec, rec))
	b.Work(worker.Options{})
	b.AwaitIn(2)
	run(t, b, duplicates, "fed 1 duplicate of a", "fed 1 dead letter")
	b.AwaitIn(3)

	letters := b.Dead()
	first, again := letters[0], letters[1]
	if again.Subject != "a.a" || !again.Stored.Equal(first.Stored) || !slices.Equal(again.Headers["Order"], []string{"7"}) || string(again.Record) != `{"n":1.50}` {
		t.Errorf("the record died as %+v, and after a retry as %+v", first, again)
	}
}

func TestRivalsAndKillsFeedNoneTwice(t *testing.T) {
	t.Parallel()
	const letters = 40 // five to a bundle
	b := testkit.New(t, pair)
	b.Publish("a", slices.Repeat([]string{fmt.Sprintf(`{"id":1,"pad":%q}`, strings.Repeat("x", 50_000))}, 1+letters)...)
	work(b, 1+letters)

	// This run loses its connection as soon as a bundle of it is seen.
	js := b.Connect()
	doomed, err := store.Open(t.Context(), js, b.Spec, provision.Inspect)
	testkit.Must(t, err)
	_, err = js.Conn().Subscribe("join.j.log.0.retry", func(*nats.Msg) { js.Conn().Close() })
	testkit.Must(t, err)
	var runs sync.WaitGroup
	runs.Go(func() { _, _ = retry.Run(t.Context(), doomed, duplicates) })
	testkit.Eventually(t, "the first run is cut off", js.Conn().IsClosed)

	for range 3 {
		runs.Go(func() {
			if _, err := retry.Run(t.Context(), b.Store, duplicates); err != nil {
				t.Error(err)
			}
		})
	}
	runs.Wait()
	run(t, b, duplicates, fmt.Sprintf("skipped %d duplicate of a: already fed", letters), "fed 0 dead letters")
	b.Publish("b", `{"id":"last"}`)
	b.Work(worker.Options{})
	testkit.Eventually(t, "the log is read", func() bool { return b.Status().Sources[1].In == 1 })
	if in := b.Status().Sources[0].In; in != 1+2*letters {
		t.Errorf("%d records came in, want %d", in, 1+2*letters)
	}
}

func TestSkippedLettersAreFedOnceTheFileAllows(t *testing.T) {
	t.Parallel()
	file := func(format string) string {
		return fmt.Sprintf("{name: j, key: id, shards: 1, sources: {a: {time: t, time_format: %q}, b: {time: t}}}", format)
	}
	b := testkit.New(t, file("%Y"))
	b.Publish("a", `{"id":1,"t":"4/3/2024"}`, `{"id":2,"t":"4.3.2024"}`, `{"id":3,"t":"4/3/2024"}`)
	work(b, 3)
	run(t, b, retry.Options{}, "skipped 3 invalid of a: a retry cannot help", "fed 0")
	run(t, b.Create(file("%d/%m/%Y")), retry.Options{}, "fed 2 invalid of a", "skipped 1 invalid", "fed 2")
	run(t, b.Create(file("%d.%m.%Y")), retry.Options{}, "fed 1 invalid of a", "skipped 2 invalid", "fed 1")
	run(t, b.Create(file("%d/%m/%Y")), retry.Options{}, "skipped 2 invalid of a: already fed", "skipped 1 invalid", "fed 0")
}

func TestLateAndTimedOutHalvesJoinWhenFedAgain(t *testing.T) {
	t.Parallel()
	for _, match := range []string{"retries: 0", "match: all", "match: collect"} {
		t.Run(match, func(t *testing.T) {
			t.Parallel()
			b := testkit.New(t, "{name: j, key: id, shards: 1, timeout: 50ms, lateness: 0s, idle: 50ms, select: [id], sources: {a: {time: t}, b: {time: t}}, "+match+"}")
			w := b.Work(worker.Options{})
			for n, half := range []string{"a 1", "b 1", "a 2", "b 2"} { // each only when the one before is dead
				b.Publish(half[:1], `{"id":`+half[2:]+`,"t":1700000000}`)
				b.AwaitSettled(uint64(n + 1))
			}
			w.Stop()
			run(t, b, retry.Options{}, "fed 1 late of a", "fed 2 late of b", "fed 1 timeout of a", "fed 4")
			b.Work(worker.Options{})
			b.AwaitSettled(8)
			if rows := slices.Sorted(slices.Values(b.Rows())); !slices.Equal(rows, []string{`{"id":1}`, `{"id":2}`}) {
				t.Errorf("rows: %q", rows)
			}
		})
	}
}

func TestOverflowThatCouldRepeatRowsMustBeAskedFor(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, "{name: j, key: id, shards: 1, match: all, timeout: 1h, max_waiting: 15KB, sources: {a: {}, b: {}}}")
	pad := strings.Repeat("x", 10_000)
	b.Publish("a", fmt.Sprintf(`{"id":1,"pad":%q}`, pad))
	b.Publish("b", fmt.Sprintf(`{"id":1,"pad":%q}`, pad))
	work(b, 2)
	run(t, b, retry.Options{}, "skipped 1 overflow of b: some had joined", "fed 0")
	run(t, b, retry.Options{Reason: record.Overflow}, "fed 1 overflow of b: warning", "fed 1")
}

func TestFetchesARecordThatItsLetterPointsTo(t *testing.T) {
	t.Parallel()
	small := strings.Replace(pair, "shards: 1", "shards: 1, max_bytes: 1MB", 1) // so letters have up to 500 KB
	b := testkit.New(t, pair)
	large := fmt.Sprintf(`{"id":1,"pad":%q}`, strings.Repeat("x", 600_000))
	b.Publish("a", `{"id":1}`, large)
	work(b.Create(small), 2)
	run(t, b, duplicates, "skipped 1 duplicate of a: the record does not fit", "fed 0")

	b.Create(pair).Publish("b", `{"id":1}`, `{"id":1}`)
	work(b, 4)
	run(t, b, duplicates, "fed 1 duplicate of a", "fed 1")
	work(b, 5)
	if rows := b.Rows(); len(rows) != 2 || !strings.Contains(rows[1], large) {
		t.Errorf("got %d rows, want a second with the large record", len(rows))
	}
}

func TestSaysWhenTheLogHasLostAPointersRecord(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, strings.Replace(pair, "shards: 1", "shards: 1, max_bytes: 1MB", 1))
	b.Publish("a", `{"id":1}`)
	_, err := b.JS.Publish(t.Context(), subjects.In("j", 0, "a"), fmt.Appendf(nil, `{"id":1,"pad":%q}`, strings.Repeat("x", 600_000)))
	testkit.Must(t, err)
	work(b, 2)
	testkit.Must(t, b.Store.Shard(0).Trim(t.Context(), 3))
	run(t, b, duplicates, "skipped 1 duplicate of a: the record was too large for its letter", "fed 0")
}

func TestRemembersAcrossATrimButNotANewOutputStream(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, pair)
	b.Publish("a", `{"id":1}`, `{"id":1}`)
	b.Publish("b", `{"id":1}`)
	work(b, 3)
	run(t, b, duplicates, "fed 1 duplicate of a", "fed 1")
	work(b, 4)
	testkit.Must(t, b.Store.Shard(0).Trim(t.Context(), 5))
	run(t, b, duplicates, "skipped 1 duplicate of a: already fed", "fed 0")

	testkit.Must(t, b.JS.DeleteStream(t.Context(), subjects.OutStream("j")))
	_, err := shard.In(b.Create(pair).Store, 0).Resume(t.Context(), b.Store.Output)
	testkit.Must(t, err)
	b.Publish("a", slices.Repeat([]string{`{"id":1}`}, 10)...)
	work(b, 14)
	run(t, b, duplicates, "fed 10 duplicate of a", "fed 10")
}
