package once_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/ops/once"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/router"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// streams is a server with the streams A on a.>, B1 and B2 on a half of b.* each, and T on t.>.
type streams struct {
	*testkit.Fixture
	t *testing.T
}

func serveStreams(t *testing.T) streams {
	s := streams{testkit.Serve(t, nil), t}
	for name, subject := range map[string]string{"A": "a.>", "B1": "b.1", "B2": "b.2", "T": "t.>"} {
		s.create(jetstream.StreamConfig{Name: name, Subjects: []string{subject}})
	}
	return s
}

func (s streams) create(config jetstream.StreamConfig) {
	s.t.Helper()
	_, err := s.JS.CreateStream(s.t.Context(), config)
	testkit.Must(s.t, err)
}

func (s streams) stream(name string) jetstream.Stream {
	s.t.Helper()
	stream, err := s.JS.Stream(s.t.Context(), name)
	testkit.Must(s.t, err)
	return stream
}

// put stores messages, each written as its subject, a space and its body. It returns a time after them.
func (s streams) put(messages ...string) time.Time {
	s.t.Helper()
	for _, message := range messages {
		subject, body, _ := strings.Cut(message, " ")
		_, err := s.JS.Publish(s.t.Context(), subject, []byte(body))
		testkit.Must(s.t, err)
	}
	return time.Now()
}

type replayed struct {
	rows, dead []string
	summary    string
}

func (s streams) try(joinFile string, r once.Replay) (replayed, error) {
	var rows, dead bytes.Buffer
	r.Spec, r.Rows, r.Dead, r.Progress, r.Route = testkit.Spec(s.t, joinFile), &rows, &dead, io.Discard, router.Drain
	if err := r.Check(); err != nil {
		return replayed{}, err
	}
	summary, err := r.Run(s.t.Context(), s.JS)
	result := replayed{summary: strings.Join(summary, "\n")}
	for line := range strings.Lines(rows.String()) {
		result.rows = append(result.rows, strings.TrimSpace(line))
	}
	for line := range bytes.Lines(dead.Bytes()) {
		l, err := deadletter.Decode(line)
		testkit.Must(s.t, err)
		result.dead = append(result.dead, gist(l))
	}
	return result, err
}

func gist(l *deadletter.Letter) string {
	return fmt.Sprint(l.Source, " ", l.Reason, " ", l.Key, " ", l.Shard)
}

func (s streams) replay(joinFile string, r once.Replay) replayed {
	s.t.Helper()
	result, err := s.try(joinFile, r)
	testkit.Must(s.t, err)
	return result
}

func (r replayed) has(t *testing.T, rows string, phrases ...string) {
	t.Helper()
	if got := strings.Join(r.rows, " "); got != rows {
		t.Errorf("got the rows %s, want %s", got, rows)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.summary, phrase) {
			t.Errorf("no %q in:\n%s", phrase, r.summary)
		}
	}
	if phrases == nil && strings.Contains(r.summary, "warning") {
		t.Errorf("an unwanted warning:\n%s", r.summary)
	}
}

// putRandom stores a table, and then records that are a little out of order. Some are repeats, and some are broken.
func (s streams) putRandom(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 1))
	for id := range 30 {
		s.put(fmt.Sprintf(`t.k {"id":%d,"name":"n%d","since":"2024-01-01T00:00:%02dZ"}`, random.IntN(20), id, id))
	}
	for n := range 300 {
		at := time.Date(2024, 1, 1, 0, 0, n+random.IntN(8), 0, time.UTC).Format(time.RFC3339)
		body := fmt.Sprintf(`{"id":%d,"n":%d,"at":%q}`, random.IntN(24), n, at)
		if random.IntN(40) == 0 {
			body = "{broken"
		}
		s.put([]string{"a.x ", "a.x ", "b.1 ", "b.2 "}[random.IntN(4)] + body)
	}
}

func TestReplayGivesTheRowsOfAFreshLiveJoin(t *testing.T) {
	t.Parallel()
	const (
		plain = "key: id\nsources: {a: {from: a.x, where: n % 7 != 0}, b: {from: b.*}}\n"
		timed = "key: id\nidle: 500ms\nsources: {a: {from: a.x, time: at}, b: {from: b.*, time: at, optional: true}}\n"
	)
	for name, file := range map[string]string{
		"one":        plain + "timeout: 40ms\nretries: 1",
		"all":        plain + "match: all\ntimeout: 30ms",
		"event time": timed + "match: collect\ntimeout: 1s\nlateness: 200ms",
		"window":     timed + "window: 2s\nlateness: 200ms\ncompute: {sum: 'sum(a, .n) + len(b)'}",
		"session":    timed + "window: {gap: 2s}\nlateness: 200ms\ncompute: {sum: 'sum(a, .n) + len(b)'}",
		"updates":    "key: id\nsources: {a: {from: a.x}}\nwindow: {size: 200ms, updates: 20ms}\ncompute: {count: len(a)}",
		"view":       "tables: {t: {from: t.k, key: id}, a: {from: a.x, key: n, many: id}, b: {from: b.*, key: id, by: 't:id'}}\nwhere: len(a) > 3",
		"table":      plain + "timeout: 40ms\nretries: 0\ntables: {t: {from: t.k, key: id, by: a:id, wait: 50ms}}",
		"history":    "key: id\nidle: 500ms\nlateness: 200ms\nsources: {a: {from: a.x, time: at}}\ntables: {t: {from: t.k, key: id, by: a:id, time: since, wait: 50ms}}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, file := serveStreams(t), "name: j\nshards: 3\n"+file
			s.putRandom(uint64(len(name)))
			got := s.replay(file, once.Replay{Until: time.Now()}) // when records still wait
			s.Create(file).Work(worker.Options{})
			s.sameAsLive(got)
			if later := s.replay(file, once.Replay{}); !slices.Equal(later.rows, got.rows) || len(got.rows) < 5 {
				t.Errorf("the rows of two replays are too few, or differ:\n%v\n%v", got.rows, later.rows)
			}
		})
	}
}

// awaitAllDone looks twice, because a report reads the shards before it reads the router.
func (s streams) awaitAllDone() {
	s.t.Helper()
	s.Await("all is routed", func(r *status.Report) bool { return r.Router.Backlog == 0 })
	s.Await("all is settled", func(r *status.Report) bool { return r.Backlog == 0 && r.Waiting == 0 })
}

func (s streams) sameAsLive(got replayed) {
	s.t.Helper()
	s.awaitAllDone()
	s.Await("no row is to come", func(r *status.Report) bool {
		return !slices.ContainsFunc(r.Shards, func(shard status.Shard) bool { return shard.Mark == nil || !shard.Mark.Due.IsZero() })
	})
	var dead []string
	for _, l := range s.Dead() {
		dead = append(dead, gist(l))
	}
	for what, both := range map[string][2][]string{"rows": {got.rows, s.Rows()}, "dead letters": {got.dead, dead}} {
		if replay, live := slices.Sorted(slices.Values(both[0])), slices.Sorted(slices.Values(both[1])); !slices.Equal(replay, live) {
			s.t.Errorf("the replay's %d %s are\n%v\nand the live join's %d are\n%v", len(replay), what, replay, len(live), live)
		}
	}
}

func TestReplayReadsAnotherJoinWithoutTellingIt(t *testing.T) {
	t.Parallel()
	s := serveStreams(t)
	s.putRandom(1)
	const second = "name: second\nshards: 2\nkey: id\ntimeout: 50ms\nretries: 0\nsources: {rows: {from: {join: first}}, b: {from: b.*}}"
	if _, err := s.try(second, once.Replay{}); err == nil || !strings.Contains(err.Error(), "run that join first") {
		t.Errorf("without the first join: %v", err)
	}
	s.Create("name: first\nshards: 3\nkey: id\nselect: [id, n]\nsources: {a: {from: a.x}}").Work(worker.Options{})
	s.awaitAllDone()
	got := s.replay(second, once.Replay{})
	if s.Store.Output.IsRead(t.Context()) {
		t.Error("the replay has registered as a reader")
	}
	s.Create(second).Work(worker.Options{})
	s.sameAsLive(got)
}

func TestReplaysOfAdjoiningSpansShareNoRowOfAnotherJoin(t *testing.T) {
	t.Parallel()
	const second = "name: second\nselect: [id]\nsources: {rows: {from: {join: first}}}"
	s := serveStreams(t)
	between := s.put(`a.x {"id":1}`, `a.x {"id":2}`)
	s.put(`a.x {"id":3}`, `a.x {"id":4}`)
	s.Create("name: first\nshards: 1\nselect: [id]\nsources: {a: {from: a.x}}\noutput: {pack: 10}").Work(worker.Options{})
	s.AwaitSettled(4)
	s.replay(second, once.Replay{Until: between}).has(t, `{"id":1} {"id":2}`, "2 in")
	s.replay(second, once.Replay{Since: between}).has(t, `{"id":3} {"id":4}`, "2 in")
}

const pairs = "name: j\nkey: id\nselect: [id]\ntimeout: 1h\nretries: 0\nsources: {a: {from: a.x}, b: {from: b.*}}\n"

func TestReplayKeepsToItsSpanAndTheOrderOfTime(t *testing.T) {
	t.Parallel()
	s := serveStreams(t)
	since := s.put(`a.x {"id":1}`, `b.1 {"id":1}`)
	until := s.put(`a.x {"id":4}`, `a.x {"id":3}`, `a.x {"id":2}`, `b.2 {"id":2}`, `b.1 {"id":3}`, `b.2 {"id":4}`, `a.x {"id":5}`)
	s.put(`b.1 {"id":5}`)
	s.replay(pairs, once.Replay{}).has(t, `{"id":1} {"id":2} {"id":3} {"id":4} {"id":5}`)
	s.replay(pairs, once.Replay{Since: since, Until: until}).has(t, `{"id":2} {"id":3} {"id":4}`, "a: 4 in, 3 joined, 1 dead (1 timeout)", "with 1 record still held")
	s.replay(strings.Replace(pairs, "a.x", "{subject: a.x, start: new}", 1), once.Replay{}).has(t, "", "a got no record", "from.start (new)")

	testkit.Must(t, s.stream("A").Purge(t.Context(), jetstream.WithPurgeSequence(2)))
	s.replay(pairs, once.Replay{Until: until}).has(t, `{"id":2} {"id":3} {"id":4}`, "a: stream A no longer has what was stored before")
	s.replay(pairs, once.Replay{Since: until}).has(t, "", "b: 1 in")
}

func TestReplayFindsTablesAsTheyWere(t *testing.T) {
	t.Parallel()
	const file = "name: j\nkey: id\nselect: [t:v]\nsources: {a: {from: a.x}}\ntables: {t: {%s, by: a:id, optional: true, wait: 0s}}"
	for name, c := range map[string]struct {
		table, subject string
		history        uint8
		all, since     string
		warnings       []string
	}{
		"a stream":              {"from: t.k, key: id", "t.k", 1, `{"v":1} {"v":2} {"v":3}`, `{"v":2} {"v":3}`, nil},
		"a bucket with history": {"bucket: K", "$KV.K.7", 8, `{"v":1} {"v":2} {"v":3}`, `{"v":2} {"v":3}`, nil},
		"a bucket without":      {"bucket: K", "$KV.K.7", 1, `{"v":3} {"v":3} {"v":3}`, `{"v":3} {"v":3}`, []string{"table t no longer has all its earlier values", "saw the table as it was later"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serveStreams(t)
			_, err := s.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "K", History: c.history})
			testkit.Must(t, err)
			since := s.put(c.subject+` {"id":7,"v":1}`, `a.x {"id":7}`, c.subject+` {"id":7,"v":2}`)
			s.put(`a.x {"id":7}`, c.subject+` {"id":7,"v":3}`, `a.x {"id":7}`)
			s.replay(fmt.Sprintf(file, c.table), once.Replay{}).has(t, c.all, c.warnings...)
			s.replay(fmt.Sprintf(file, c.table), once.Replay{Since: since}).has(t, c.since, c.warnings...)
		})
	}
	t.Run("filled after the records", func(t *testing.T) {
		t.Parallel()
		s := serveStreams(t)
		s.put(`a.x {"id":7}`, `t.k {"id":7,"v":1}`)
		s.replay(fmt.Sprintf(file, "from: t.k, key: id"), once.Replay{}).has(t, `{"v":null}`, "table t was empty until")
	})
}

func TestReplayReadsABucketWithGapsOnce(t *testing.T) {
	t.Parallel()
	const file = "name: j\nshards: 1\nkey: id\nselect: [t:v]\nsources: {a: {from: a.x}}\ntables: {t: {bucket: K, by: a:id}}"
	s := serveStreams(t)
	_, err := s.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "K"})
	testkit.Must(t, err)
	s.put(`$KV.K.1 {broken`, `$KV.K.7 {"v":1}`, `a.x {"id":7}`, `$KV.K.7 {"v":2}`)
	s.replay(file, once.Replay{}).has(t, `{"v":2}`, "table t: 2 in, 1 dead")

	s.put(`$KV.K.8 {"v":1}`)
	testkit.Must(t, s.stream("KV_K").Purge(t.Context(), jetstream.WithPurgeSubject("$KV.K.7")))
	testkit.Must(t, s.stream("KV_K").Purge(t.Context(), jetstream.WithPurgeSubject("$KV.K.8")))
	s.replay(file, once.Replay{}).has(t, "", "table t: 1 in, 1 dead", "keys that have been purged since")
}

func TestReplayGivesAViewAsItWas(t *testing.T) {
	t.Parallel()
	const view = "name: j\nshards: 1\nselect: [t:v]\ntables: {t: {from: t.k, key: id}}"
	s := serveStreams(t)
	until := s.put(`t.k {"id":1,"v":1}`, `t.k {"id":1,"v":2}`)
	s.put(`t.k {"id":1,"v":3}`)
	s.replay(view, once.Replay{}).has(t, `{"v":3}`, "rows: 1")
	s.replay(view, once.Replay{Until: until}).has(t, `{"v":2}`)
	s.replay("name: j\nkey: []\nwindow: {gap: 1h}\nsources: {t: {from: t.k}}\ncompute: {n: len(t)}\nselect: [n]", once.Replay{}).has(t, `{"n":3}`, "1 window still open")
}

func TestReplayOfManyBundles(t *testing.T) {
	t.Parallel()
	s, want := serveStreams(t), 0
	for id := range 60 {
		s.put(fmt.Sprintf(`a.x {"id":%d,"pad":%q}`, id, strings.Repeat("x", 100_000)), fmt.Sprintf(`b.1 {"id":%d}`, id))
	}
	for _, row := range s.replay(pairs, once.Replay{}).rows {
		if row == fmt.Sprintf(`{"id":%d}`, want) {
			want++
		}
	}
	if want != 60 {
		t.Errorf("only the first %d rows are in order", want)
	}
}

func TestReplaySpillsAndLeavesNoFile(t *testing.T) {
	t.Parallel()
	const keys = 200
	s, limits := serveStreams(t), spill.Limits{Memory: 1, Dir: t.TempDir()}
	for id := range keys {
		s.put(fmt.Sprintf(`a.x {"id":%d,"pad":%q}`, id, strings.Repeat("x", 2000)))
	}
	for id := range keys {
		s.put(fmt.Sprintf(`b.1 {"id":%d}`, id))
	}
	whole := strings.Replace(pairs, "select: [id]", "select: [id, pad]", 1)
	rows := &watchedRows{dir: spill.Shared(limits).Dir}
	r := once.Replay{Spec: testkit.Spec(t, whole), Rows: rows, Progress: io.Discard, Route: router.Drain, Limits: limits}
	_, err := r.Run(t.Context(), s.JS)
	testkit.Must(t, err)
	if got, want := strings.Fields(rows.String()), s.replay(whole, once.Replay{}).rows; len(got) != keys || !slices.Equal(got, want) {
		t.Errorf("%d rows with little memory differ from the %d with much", len(got), len(want))
	}
	if rows.onDisk == 0 || rows.dir.Used() != 0 {
		t.Errorf("%d bytes were on disk, and %d are left", rows.onDisk, rows.dir.Used())
	}
}

func TestReplayPublishesRows(t *testing.T) {
	t.Parallel()
	s := serveStreams(t)
	s.create(jetstream.StreamConfig{Name: "ROWS", Subjects: []string{"rows.*"}, MaxMsgs: 5, Discard: jetstream.DiscardNew})
	s.put(`a.x {"id":1}`, `b.1 {"id":1}`, `a.x {"id":2}`, `b.1 {"id":2}`)
	for range 2 {
		s.replay(pairs, once.Replay{To: "rows.{id}"}).has(t, "", "published 2 rows to rows.{id}")
	}
	msg, err := s.stream("ROWS").GetMsg(t.Context(), 4)
	testkit.Must(t, err)
	if got := fmt.Sprint(msg.Subject, " ", string(msg.Data), " ", msg.Header["Join-Replay"], msg.Header["Join-Key"]); got != `rows.2 {"id":2} [true] [2]` {
		t.Errorf("the fourth message is %s", got)
	}
	if _, err := s.try(pairs, once.Replay{To: "rows.{id}"}); err == nil || !strings.Contains(err.Error(), "at least 1 row had been published") {
		t.Errorf("with the stream full: %v", err)
	}
}

func TestReplayRefuses(t *testing.T) {
	t.Parallel()
	s := serveStreams(t)
	s.create(jetstream.StreamConfig{Name: "ECHO", Subjects: []string{"echo.*"}, RePublish: &jetstream.RePublish{Source: "echo.x", Destination: "a.x"}})
	s.put(`a.x {"id":1}`, `b.1 {"id":1}`)
	for want, c := range map[string]struct {
		file string
		once.Replay
	}{
		"would read its own rows, because b reads b.*": {pairs, once.Replay{To: "b.{id}"}},
		"a reads a.x there: change --to":               {pairs, once.Replay{To: "echo.x"}},
		"no stream holds nowhere, which is --to":       {pairs, once.Replay{To: "nowhere"}},
		`the row has no field "region"`:                {pairs, once.Replay{To: "echo.{region}"}},
		"belong to the joins":                          {pairs, once.Replay{To: "join.j.in.0.a"}},
		"is before --since":                            {pairs, once.Replay{Since: time.Now(), Until: time.Now().Add(-time.Hour)}},
		"is in the future":                             {pairs, once.Replay{Since: time.Now().Add(time.Hour)}},
		"has no from":                                  {file: "name: j\nkey: id\nsources: {a: {}, b: {}}"},
		"source a: its stream does not exist yet":      {file: strings.Replace(pairs, "a.x", "{subject: new.x, create: true}", 1)},
	} {
		if _, err := s.try(c.file, c.Replay); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if n := s.stream("A").CachedInfo().State.Msgs; n != 1 {
		t.Errorf("stream A has %d messages", n)
	}
}

func TestReplayGivesRowsInTheOrderOfTheirTimeouts(t *testing.T) {
	t.Parallel()
	s := serveStreams(t)
	var want []string
	for id := range 100 {
		s.put(fmt.Sprintf(`a.x {"id":%d}`, id))
		want = append(want, fmt.Sprintf(`{"id":%d}`, id))
	}
	const file = "name: j\nkey: id\ntimeout: 1ms\nretries: 0\nselect: [a:id]\nsources: {a: {from: a.x}, b: {from: b.*, optional: true}}"
	if got := s.replay(file, once.Replay{Until: time.Now()}).rows; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
