package worker_test

import (
	"archive/zip"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

var saveSamples = flag.String("save-samples", "", "write samples of today's stored formats to this new `folder`")

// A sample is a server's whole store with one join on it, left in mid-work: records
// wait in a snapshot, decisions are to be replayed after it, and the log has unread
// records and retried dead letters. Beside NAME.zip are the join file, and in
// NAME.want what the release that wrote it made of it.
//
// Never change one. A new version gets a new folder, from -run SaveSamples -save-samples DIR.
func TestSamplesFinishAsTheirReleaseDid(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/samples-*/*.zip")
	if err != nil || len(archives) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, archive := range archives {
		sample := strings.TrimSuffix(archive, ".zip")
		t.Run(strings.TrimPrefix(sample, "testdata/"), func(t *testing.T) {
			t.Parallel()
			equal(t, "the outcome", finishSample(t, sample), readText(t, sample+".want"))
		})
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func serveArchive(t *testing.T, path string) *testkit.Fixture {
	archive, err := zip.OpenReader(path)
	testkit.Must(t, err)
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, archive))
	testkit.Must(t, archive.Close())
	return testkit.Serve(t, func(o *server.Options) { o.StoreDir = dir })
}

func saveArchive(t *testing.T, fx *testkit.Fixture, dir, path string) {
	fx.Server.Shutdown()
	fx.Server.WaitForShutdown()
	file, err := os.Create(path)
	testkit.Must(t, err)
	archive := zip.NewWriter(file)
	testkit.Must(t, archive.AddFS(os.DirFS(dir)))
	testkit.Must(t, archive.Close())
	testkit.Must(t, file.Close())
}

// finishSample returns the counts, rows and dead letters once nothing waits.
func finishSample(t *testing.T, sample string) string {
	fx := serveArchive(t, sample+".zip").Create(readText(t, sample+".yaml"))
	w := fx.Work(worker.Options{})
	report := fx.Await("all is read and settled", func(r *status.Report) bool {
		forwarded := r.Forwarder == nil || r.Forwarder.Backlog == 0
		if r.View != nil {
			return r.DeadLetters > 0 && r.Backlog == 0 && r.Shards[0].Mark.Due.IsZero() && forwarded
		}
		closed := r.Windows == nil || r.Windows.Open == 0
		return r.Sources[1].Dead["invalid"] > 0 && r.Backlog == 0 && r.Waiting == 0 && closed && forwarded // the last record is invalid
	})
	w.Stop()
	if strings.Contains(fx.Log.String(), "rebuilding") {
		t.Error("the snapshot was not used")
	}
	lines := fx.Rows()
	for _, l := range fx.Dead() {
		lines = append(lines, fmt.Sprintf("dead %s %s %s%s", l.Reason, l.Source, l.Record, l.Raw))
	}
	for _, s := range report.Sources {
		lines = append(lines, fmt.Sprintf("count %s: %d in, %d joined, %d dropped", s.Name, s.In, s.Joined, s.Dropped))
	}
	if report.Forwarder != nil {
		for e, err := range fx.Store.NATS.Scan(t.Context(), wholeStream(t, fx, names.TargetStream(fx.Spec.Name))) {
			testkit.Must(t, err)
			for row := range strings.Lines(string(e.Data)) {
				lines = append(lines, "forwarded "+strings.TrimSpace(row))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n") + "\n"
}

func wholeStream(t *testing.T, fx *testkit.Fixture, stream string) natsx.Span {
	info, err := fx.Store.NATS.Stream(stream).Info(t.Context())
	testkit.Must(t, err)
	return natsx.Span{Stream: stream, From: 1, To: info.State.LastSeq}
}

const (
	enriched = `sources:
  a: {from: {subject: a, create: true}, dedupe: {by: [id], within: 3650d}}
  b: {from: {subject: b, create: true}}
tables:
  c: {bucket: C, by: a:id, wait: 2s, optional: true}
compute: {label: 'upper(c.name ?? "none")'}
`
	ownSubjects = "sources: {a: {from: {subject: a, create: true}}, b: {from: {subject: b, create: true}}}\n"
	ownTimes    = "sources: {a: {time: t}, b: {time: t, optional: true}}\nlateness: 100ms\nidle: 1s\n"
)

var samples = map[string]struct {
	settings string
	pack     int
}{
	"one":           {"sources: {a: {}, b: {unmatched: drop}}\ntimeout: 1s\nretries: 3", 1},
	"one-replace":   {"sources: {a: {}, b: {}, c: {optional: true}}\ntimeout: 1s\nretries: 3\nduplicates: replace", 1},
	"one-packed":    {"sources: {a: {}, b: {}}\ntimeout: 1s\nretries: 3", 5},
	"one-timed":     {ownTimes + "timeout: 4s\nretries: 0", 1},
	"one-from":      {ownSubjects + "timeout: 1s\nretries: 3", 1},
	"all":           {"sources: {a: {optional: true}, b: {optional: true}}\nmatch: all\ntimeout: 4s", 1},
	"all-timed":     {ownTimes + "match: all\ntimeout: 4s", 5},
	"collect":       {"sources: {a: {}, b: {}}\nmatch: collect\ntimeout: 4s", 1},
	"collect-timed": {ownTimes + "match: collect\ntimeout: 4s", 1},
	"collect-from":  {ownSubjects + "match: collect\ntimeout: 4s", 5},
	"all-enriched":  {enriched + "match: all\ntimeout: 4s", 5},
}

func TestSaveSamples(t *testing.T) {
	if *saveSamples == "" {
		t.Skip("only makes samples, when given -save-samples")
	}
	testkit.Must(t, os.Mkdir(*saveSamples, 0o755))
	var all sync.WaitGroup
	for name, s := range samples {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				sample, dir := filepath.Join(*saveSamples, name), t.TempDir()
				fx := testkit.Serve(t, func(o *server.Options) { o.StoreDir = dir })
				var column, target string
				if strings.HasPrefix(s.settings, enriched) {
					column, target = ", label", ", subject: rows, create: true"
					fillTable(t, fx)
				}
				file := fmt.Sprintf("name: j\nkey: id\nshards: 1\nselect: [id, 'a:n as a', 'b:n as b'%s]\n%s\nkeep: 3650d\noutput: {max_age: 3650d, pack: %d%s}\n",
					column, s.settings, s.pack, target)
				leaveInMidWork(t, fx.Create(file), s.pack)
				saveSample(t, fx, dir, sample, file)
			})
		})
	}
	all.Wait()
	for name, settings := range coldSamples {
		t.Run(name, func(t *testing.T) {
			dir, file := t.TempDir(), "name: j\nshards: 1\nkeep: 3650d\noutput: {max_age: 3650d, subject: rows, create: true}\n"+settings
			fx := testkit.Serve(t, func(o *server.Options) { o.StoreDir = dir })
			leaveWithColdState(t, fx.Create(file))
			saveSample(t, fx, dir, filepath.Join(*saveSamples, name), file)
		})
	}
}

func saveSample(t *testing.T, fx *testkit.Fixture, dir, sample, file string) {
	saveArchive(t, fx, dir, sample+".zip")
	testkit.Must(t, os.WriteFile(sample+".yaml", []byte(file), 0o644))
	testkit.Must(t, os.WriteFile(sample+".want", []byte(finishSample(t, sample)), 0o644))
}

// coldSamples have a join of each form, with part of its state in files.
var coldSamples = map[string]string{
	"cold-match":  "key: id\nsources: {a: {dedupe: n}, b: {}}\nmatch: all\ntimeout: 20s\nselect: [id, 'a:n as a', 'b:n as b']\n",
	"cold-window": "key: id\nsources: {a: {}, b: {optional: true}}\nwindow: {gap: 20s}\ncompute: {total: 'sum(a, .n) + sum(b, .n)'}\nselect: [id, total]\n",
	"cold-view":   "tables: {a: {key: id}, b: {key: n, many: id}}\nsettle: 5s\ncompute: {total: 'sum(b, .n)'}\nselect: [id, total]\n",
}

func leaveWithColdState(t *testing.T, fx *testkit.Fixture) {
	const keys = 60
	n := 0
	send := func(source string, step int) {
		var records []string
		for id := 0; id < keys; id += step {
			n++
			records = append(records, fmt.Sprintf(`{"id":%d,"n":%d}`, id, n))
		}
		fx.Publish(source, records...)
	}
	work := func(source string, step int) testkit.Worker {
		w := fx.WorkWithin(spill.NewResources(spill.Limits{Memory: 32_000}))
		send(source, step)
		fx.Await("all is read", func(r *status.Report) bool {
			return r.Backlog == 0 && r.Shards[0].Mark != nil && r.Shards[0].Mark.Seq > 0
		})
		return w
	}
	send("a", 1)
	work("b", 2).Stop()
	if len(fx.Files(0)) == 0 {
		t.Fatal("no state is in a file")
	}
	work("b", 3).Crash()
	send("b", 5)
	fx.Publish("b", "the last")
}

// fillTable lacks most keys, so that some rows are left waiting for it.
func fillTable(t *testing.T, fx *testkit.Fixture) {
	table, err := fx.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "C"})
	testkit.Must(t, err)
	for id := 2; id <= 14; id += 3 {
		_, err := table.PutString(t.Context(), strconv.Itoa(id), fmt.Sprintf(`{"name":"c%d"}`, id))
		testkit.Must(t, err)
	}
}

func leaveInMidWork(t *testing.T, fx *testkit.Fixture, pack int) {
	feeder, err := feed.New(t.Context(), fx.JS, fx.Spec, feed.Options{Pack: pack})
	testkit.Must(t, err)
	defer feeder.Close()
	var sent uint64
	send := func(source string, age time.Duration, keys ...int) {
		var records []feed.Record
		for _, id := range keys {
			sent++
			records = append(records, feed.Record{Source: source, Data: fmt.Appendf(nil, `{"id":%d,"n":%d,"t":%d}`, id, sent, time.Now().Add(-age).UnixMilli())})
		}
		testkit.Must(t, feeder.Publish(t.Context(), records...))
	}

	w := fx.Work(worker.Options{ID: "w"})
	send("a", 0, 1, 2)
	send("b", 0, 2, 3)
	fx.AwaitSettled(sent)
	send("a", 0, 4, 5, 6, 7, 8)
	send("b", 0, 4, 9, 10)
	fx.AwaitIn(sent)
	time.Sleep(1300 * time.Millisecond) // past the first timeout of a join with retries
	w.Stop()

	w = fx.Work(worker.Options{ID: "w"})
	send("a", 0, 5, 9, 11, 12)
	send("b", 0, 5, 5, 11)
	send("a", time.Minute, 13)
	send("b", time.Minute, 13)
	fx.AwaitIn(sent)
	w.Crash()

	_, err = retry.Run(t.Context(), fx.Store, retry.Options{})
	testkit.Must(t, err)
	send("b", 0, 1, 6, 12, 14)
	send("a", -2*time.Second, 15)
	send("a", 0, 3, 10)
	fx.Publish("b", "the last")
}
