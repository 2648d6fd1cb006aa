package explain_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const pair = "{name: j, key: id, shards: 1, timeout: 1h, retries: 0, sources: {a: {}, b: {}}}"

// tells checks that a key's story has the phrases, in order.
func tells(t *testing.T, b *testkit.Fixture, key string, options explain.Options, phrases ...string) {
	t.Helper()
	options.Limit = cmp.Or(options.Limit, 50)
	lines, err := explain.Keys(t.Context(), b.Store, []explain.Key{strings.Split(key, ",")}, options)
	testkit.Must(t, err)
	story := strings.Join(lines, "\n") + "\n"
	rest := story
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("%q is missing, or out of order, in:\n%s", phrase, story)
		}
	}
}

// work has a worker read all there is, which is n records since the join began.
func work(b *testkit.Fixture, n uint64) {
	w := b.Work(worker.Options{})
	b.AwaitIn(n)
	w.Stop()
}

func timed(settings string) string {
	return "{name: j, key: id, shards: 1, lateness: 0s, idle: 1h, " + settings + "}"
}

// play feeds a join with event times. Each step is a source, a key and seconds.
func play(t *testing.T, settings string, steps ...string) *testkit.Fixture {
	t.Helper()
	b := testkit.New(t, timed(settings))
	for _, step := range steps {
		var source, key string
		var seconds int
		_, err := fmt.Sscan(step, &source, &key, &seconds)
		testkit.Must(t, err)
		b.Publish(source, fmt.Sprintf(`{"id":%q,"t":%d}`, key, 1_700_000_000+seconds))
	}
	work(b, uint64(len(steps)))
	return b
}

func TestFatesAndCauses(t *testing.T) {
	t.Parallel()
	const (
		one     = "timeout: 10s, retries: 0, sources: {a: {time: t}, b: {time: t}}"
		dropped = "timeout: 10s, retries: 0, sources: {a: {time: t, unmatched: drop}, b: {time: t}}"
		left    = "match: all, sources: {a: {time: t}, b: {time: t, before: 2s, after: 10s, optional: true}}"
		collect = "match: collect, timeout: 10s, sources: {a: {time: t}, b: {time: t}}"
	)
	for name, c := range map[string]struct {
		settings, steps string
		want            []string
	}{
		"too far apart": {one, "a k 0, b k 14, a z 99, b z 99",
			[]string{"cause: b is dated 4 s after the last timeout", "cause: the wait of a had ended 4 s before this record"}},
		"partner taken": {one, "a k 0, b k 1, b k 2, a z 99, b z 99",
			[]string{"joined with b #2\n", "joined with a #1\n", "dead (timeout)", "cause: a #1 joined another record"}},
		"out of order": {one, "a k 0, a z 99, b z 99, b k 5", []string{"dead (timeout)", "a longer lateness", "waiting for a until", "arrived behind the shard's clock"}},
		"dropped or joined": {dropped, "a k 0, a z 99, b z 99, a k 99, b k 99",
			[]string{"  dropped: no matching record from b", "  joined with b #5\n"}},
		"row with nulls": {left, "b k 0, a k 5, b k 18, a z 99, b z 99",
			[]string{"cause: a is dated 3 s after the window closed", "joined alone, with nothing from b", "cause: b is dated 3 s before the window opened"}},
		"open to more": {left, "a k 0, b k 1, b k 2",
			[]string{"joined with b #2 and b #3, in 2 rows, and open to more partners until 2023-11-14T22:13:30Z"}},
		"lost to another": {"match: all, sources: {a: {time: t}, b: {time: t, after: 0s, pick: last}}", "b k 0, b k 1, a k 2, a z 99, b z 99",
			[]string{"  dropped: b has pick: last, and this record lost to another\n", "joined with b #2\n"}},
		"collecting": {collect, "a k 0, b k 1", []string{"matched, and waiting for the window to close at 2023-11-14T22:13:30Z"}},
		"many partners": {collect, "a k 0" + strings.Repeat(", b k 1", 9) + ", a z 99, b z 99",
			[]string{"joined with b #2, b #3, b #4, b #5, b #6 and more\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tells(t, play(t, c.settings, strings.Split(c.steps, ", ")...), "k", explain.Options{}, c.want...)
		})
	}
}

func TestPartnerThatArrivedTooLate(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, "{name: j, key: [region, id], shards: 1, timeout: 20ms, retries: 1, sources: {orders: {}, payments: {}}}")
	b.Work(worker.Options{})
	b.Publish("orders", `{"region":"eu","id":7}`)
	b.AwaitSettled(1)
	b.Publish("payments", `{"region":"eu","id":7}`)
	tells(t, b, "eu,7", explain.Options{}, `key ("eu", "7")`, "dead (timeout)", "cause: payments arrived ", "s after the last timeout")
}

func TestKeysThatLookAlike(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, strings.Replace(pair, "shards: 1", "shards: 3", 1))
	b.Publish("a", `{"id":"abc"}`, `{"id":5.0}`, `{"id":"e\u0301"}`)
	b.Publish("b", `{"id":" ABC"}`, `{"id":"005"}`, `{"id":"005"}`, `{"no":15}`, `{"no":5}`)
	work(b, 8)
	tells(t, b, "abc", explain.Options{}, "waiting for b until", `a key that differs only in letter case or spaces is waiting in b: " ABC"`)
	tells(t, b, "5", explain.Options{}, `how a number is written is waiting in b: "005"`)
	tells(t, b, "5", explain.Options{}, `is dead (duplicate) in b: "005"`)
	tells(t, b, "5", explain.Options{}, `is missing: {"no":5}`)
	tells(t, b, "5.0", explain.Options{}, "no record found", `as a number it is the key "5"`)
	tells(t, b, "\u00e9", explain.Options{}, "how its characters are encoded is waiting in a")
}

func TestHotKeyIsCutShortAndCanBeNarrowed(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, pair)
	b.Publish("a", slices.Repeat([]string{`{"id":1}`}, 30)...)
	work(b, 30)
	tells(t, b, "1", explain.Options{Limit: 3}, "the newest 3 records; for more, use --limit or --until\n\na #28,", "dead (duplicate)", "a #29,", "a #30,")

	stamp := func(seq uint64) time.Time {
		e, err := b.Store.Shard(0).Next(t.Context(), seq)
		testkit.Must(t, err)
		return e.Stamp
	}
	tells(t, b, "1", explain.Options{Since: stamp(5), Until: stamp(6)}, ": 2 records\n\na #5,", "dead (duplicate)", "a #6,", "are left out")
	tells(t, b, "1", explain.Options{Since: stamp(30).Add(2 * time.Hour)}, "no record found")
}

func TestTrimmedLog(t *testing.T) {
	t.Parallel()
	b := play(t, "timeout: 10s, retries: 0, sources: {a: {time: t, unmatched: drop}, b: {time: t}}",
		"a old 0", "a old 0", "a half 0", "b held 95", "b half 1", "a lone 1", "a z 99", "b z 99")
	testkit.Must(t, b.Store.Shard(0).Trim(t.Context(), 5))
	tells(t, b, "held", explain.Options{}, `{"id":"held"`, "waiting for a", "the log has been trimmed")
	tells(t, b, "old", explain.Options{}, `{"id":"old"`, "dead (duplicate)")
	tells(t, b, "half", explain.Options{}, ": 1 record\n", "  joined\n")
	tells(t, b, "lone", explain.Options{}, "unknown: it may have joined, or been dropped")
}

func TestReplayWithChangedSettingsIsOnlyAGuess(t *testing.T) {
	t.Parallel()
	const settings = "timeout: %s, retries: 0, sources: {a: {time: t, unmatched: drop}, b: {time: t}}"
	b := play(t, fmt.Sprintf(settings, "10s"), "a k 0", "a near 0", "b near 15", "a z 99", "b z 99")
	b.Create(timed(fmt.Sprintf(settings, "20s"))).Publish("a", `{"id":"new","t":1700000099}`)
	work(b, 6)
	tells(t, b, "k", explain.Options{}, "probably dropped")
	tells(t, b, "near", explain.Options{}, "probably joined", "dead (timeout)")
}

func TestExpiredLetterIsNotTakenForARow(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, strings.Replace(pair, "shards: 1", "shards: 1, output: {max_age: 1s}", 1))
	b.Publish("a", `{"id":1}`, `{"id":1}`)
	b.Work(worker.Options{}) // it is a worker that deletes the letter
	b.AwaitIn(2)
	testkit.Eventually(t, "the letter has expired", func() bool { return len(b.Dead()) == 0 })
	tells(t, b, "1", explain.Options{}, "waiting for b", "dead (duplicate), but its letter is no longer stored")
}

func TestDamagedShard(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, pair)
	b.Publish("a", `{"id":1}`)
	work(b, 1)
	testkit.Must(t, b.Store.NATS.Stream(subjects.OutStream("j")).Purge(t.Context()))
	tells(t, b, "1", explain.Options{}, "unknown: the shard has lost the mark", "the shard is damaged")
}

func TestRouterBehind(t *testing.T) {
	t.Parallel()
	b := testkit.Serve(t, nil)
	_, err := b.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{"a", "b"}})
	testkit.Must(t, err)
	b.Create("{name: j, key: id, shards: 1, timeout: 1h, retries: 0, sources: {a: {from: {subject: a}}, b: {from: {subject: b}}}}")
	b.Publish("a", `{"id":1}`)
	work(b, 1)
	b.Publish("b", `{"id":1}`)
	tells(t, b, "1", explain.Options{}, ": 1 record\n", "waiting for b", "behind in stream EVENTS, so records of b may be yet to come")
	work(b, 2)
	tells(t, b, "1", explain.Options{}, "joined with b", "joined with a")
}
