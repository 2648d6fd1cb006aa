package router_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const fedFirst = "name: first\nkey: id\nselect: [id]\nretries: 0\nsources: {a: , b: {optional: true}}\n"

var routedFirst = strings.Replace(fedFirst, "{a: , b: {", "{a: {from: a.x}, b: {from: b.x, ", 1)

// second is a join of the rows of first and the subject c.x.
func second(name string, settings ...string) string {
	return "name: " + name + "\nkey: id\nselect: [id]\nretries: 0\nshards: 2\n" +
		"sources: {rows: {from: {join: first}}, c: {from: c.x}}\n" + strings.Join(settings, "\n")
}

func serveChain(t *testing.T) *testkit.Fixture {
	return serve(t, jetstream.StreamConfig{Name: "C", Subjects: []string{"c.x"}})
}

// beside creates another join on a fixture's server.
func beside(fx *testkit.Fixture, joinFile string) *testkit.Fixture { return new(*fx).Create(joinFile) }

func ids(from, to int) (all []int) {
	for id := from; id < to; id++ {
		all = append(all, id)
	}
	return all
}

func feedIDs(fx *testkit.Fixture, source string, ids ...int) {
	var records []string
	for _, id := range ids {
		records = append(records, fmt.Sprintf(`{"id":%d}`, id))
	}
	fx.Publish(source, records...)
}

// awaitServerTime returns once the server's clock has moved on by d.
func awaitServerTime(t *testing.T, fx *testkit.Fixture, d time.Duration) {
	t.Helper()
	now := func() time.Time { return stream(t, fx, "A").CachedInfo().TimeStamp }
	goal := now().Add(d)
	testkit.Eventually(t, "the time has passed", func() bool { return now().After(goal) })
}

func TestNothingTimesOutWhileTheFirstJoinIsDown(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{"fed": fedFirst, "routed and packed": routedFirst + "output: {pack: 50}\n"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serveChain(t)
			reader := beside(fx, second("second", "timeout: 1h"))
			waiting := reader.Work(worker.Options{})
			testkit.Eventually(t, "the reader waits", func() bool { return strings.Contains(fx.Log.String(), "waiting for the join") })
			mentions(t, reader.Status().Text(), "join first does not exist")
			waiting.Stop()

			first := beside(fx, text+"shards: 3\ntimeout: 100ms")
			start := time.Now()
			feedIDs(first, "a", ids(0, 8)...)
			feedIDs(first, "b", ids(0, 4)...) // the others become rows by their timeout
			produce(t, fx, "c.x", 0, 1, 2, 3, 4, 5, 6, 7, 99)
			timeout := time.Since(start).Round(time.Millisecond) + 300*time.Millisecond // enough for these partners, on any machine
			reader.Create(second("second", fmt.Sprint("timeout: ", timeout))).Work(worker.Options{})
			testkit.Eventually(t, "the reader's router runs", func() bool { return strings.Contains(fx.Log.String(), "router started") })
			awaitServerTime(t, fx, 2*timeout)
			equal(t, "records read while the first join is down", reader.Status().Sources[1].In, 0)

			first.Work(worker.Options{})
			report := reader.AwaitSettled(17) // 99 times out, though the first join makes no more rows
			equal(t, "rows", report.Rows, 8)
			equal(t, "dead letters", len(reader.Dead()), 1)
			report = reader.Await("all is read", func(r *status.Report) bool { return r.Router.Sources[0].Backlog == 0 })
			equal(t, "the source", report.Router.Sources[0], status.RouterSource{Name: "rows", Stream: "JOIN_first_OUT", Join: "first"})
		})
	}
}

// copied returns the records that the router has put in a shard's log, each with its time.
func copied(t *testing.T, fx *testkit.Fixture, shard int) (records []string, times []time.Time) {
	t.Helper()
	decoder := shardlog.Decoder{Driven: true}
	for e, err := range fx.Store.Shard(shard).Scan(t.Context(), 1, lastSeq(t, fx, names.InStream(fx.Spec.Name, shard))) {
		testkit.Must(t, err)
		testkit.Must(t, decoder.Decode(e, func(event *shardlog.Event) {
			if rec := event.Record; rec != nil {
				records, times = append(records, fmt.Sprintf("%s %s%s", rec.Source, rec.Header, rec.Data)), append(times, rec.Stored)
			}
		}))
	}
	return records, times
}

// One first join runs live. Its twin runs afterwards, one shard at a time, and its
// reader is stopped and started in the middle of its packs.
func TestRowsComeInOneOrderWhenEverTheyWereMade(t *testing.T) {
	t.Parallel()
	fx := serveChain(t)
	const settings, records = "shards: 3\ntimeout: 50ms\noutput: {pack: 7}", 120
	twin := func(text string) string { return strings.ReplaceAll(text, "first", "twin") }
	live, late := beside(fx, routedFirst+settings), beside(fx, twin(routedFirst)+settings)
	liveReader, lateReader := beside(fx, second("second", "timeout: 1h")), beside(fx, twin(second("third", "timeout: 1h")))
	live.Work(worker.Options{})
	liveReader.Work(worker.Options{})
	for id := 0; id < records; id += 6 {
		feedIDs(live, "a", ids(id, id+6)...)
		produce(t, fx, "b.x", id, id+3)
		produce(t, fx, "c.x", id)
		awaitServerTime(t, fx, time.Millisecond)
	}
	liveReader.AwaitIn(records + records/6)

	for shard := range 3 {
		running := lateReader.Work(worker.Options{})
		late.Work(worker.Options{Shards: []int{shard}})
		late.Await("the shard has made rows", func(r *status.Report) bool { return r.Shards[shard].Rows > 0 })
		running.Stop()
	}
	lateReader.Work(worker.Options{})
	lateReader.AwaitIn(records + records/6)
	for shard := range 2 {
		want, wantTimes := copied(t, liveReader, shard)
		got, gotTimes := copied(t, lateReader, shard)
		if !slices.Equal(got, want) || !slices.Equal(gotTimes, wantTimes) || !slices.IsSortedFunc(gotTimes, time.Time.Compare) {
			t.Errorf("shard %d got\n%q at %v\nand live\n%q at %v", shard, got, gotTimes, want, wantTimes)
		}
	}
}

func TestRowOfATimeoutHasTheTimeThatItBecameDue(t *testing.T) {
	t.Parallel()
	fx := serve(t).Create(routedFirst + "shards: 1\ntimeout: 20ms\noutput: {pack: 10}")
	produce(t, fx, "a.x", 1, 2)
	awaitServerTime(t, fx, 200*time.Millisecond)
	fx.Work(worker.Options{})
	fx.AwaitSettled(2)
	var places []row.Place
	for _, e := range fx.Output(names.Rows("first")) {
		places = append(places, row.Read(e.Header)...)
	}
	equal(t, "places", len(places), 2)
	for i, place := range places {
		record, err := stream(t, fx, "A").GetMsg(t.Context(), uint64(i+1))
		testkit.Must(t, err)
		equal(t, "number", place.Number, uint64(i+1))
		equal(t, "wait", place.Time.Sub(record.Time), 20*time.Millisecond+1)
	}
}

func TestOnlyRowsThatAreGoneAreMissed(t *testing.T) {
	t.Parallel()
	fx := serveChain(t)
	reader := beside(fx, second("second", "timeout: 1h"))
	first := beside(fx, fedFirst+"shards: 2\ntimeout: 1h")
	byHand := beside(fx, strings.Replace(second("hand", "timeout: 1h"), "{join: first}", "join.first.out.>", 1))
	pairs := func(from, to int) {
		feedIDs(first, "a", ids(from, to)...)
		feedIDs(first, "b", ids(from, to)...)
		first.AwaitSettled(uint64(2 * to))
	}
	first.Work(worker.Options{})
	pairs(0, 10)
	running := reader.Work(worker.Options{})
	byHand.Work(worker.Options{})
	reader.AwaitIn(10)
	if source := byHand.AwaitIn(10).Router.Sources[0]; source.Missed+source.Unsure > 0 {
		t.Errorf("marks are counted by a join that reads the subject: %+v", source)
	}
	missed := func(want uint64) {
		t.Helper()
		report := reader.Await("the loss is counted", func(r *status.Report) bool { return r.Router.Sources[0].Backlog == 0 })
		equal(t, "missed", report.Router.Sources[0].Missed, want)
	}
	missed(0)

	expire := func(to int) {
		running.Stop()
		pairs(to-5, to)
		testkit.Must(t, stream(t, fx, "JOIN_first_OUT").Purge(t.Context(), jetstream.WithPurgeSubject(names.Rows("first"))))
	}
	expire(15) // with no row after them
	running = reader.Work(worker.Options{})
	missed(5)
	expire(20)
	pairs(20, 30)
	reader.Work(worker.Options{})
	reader.AwaitIn(20)
	missed(10)
}

func TestRowsOfTheFirstReleaseArriveAtTheirStoredTime(t *testing.T) {
	t.Parallel()
	fx := serveChain(t)
	reader, first := beside(fx, second("second", "timeout: 1h")), beside(fx, fedFirst+"shards: 2")
	_, err := fx.JS.Publish(t.Context(), names.Out("first", 1), []byte("{\"id\":1}\n{\"id\":1}\n"))
	testkit.Must(t, err)
	_, err = reader.Store.Chain.Subscribe(t.Context(), "first")
	testkit.Must(t, err)
	first.Work(worker.Options{})
	reader.Work(worker.Options{})
	equal(t, "missed", reader.AwaitIn(2).Router.Sources[0].Missed, 0)
	equal(t, "arrival", reader.Dead()[0].Stored.UnixNano(), first.Output(names.Rows("first"))[0].Stamp.UnixNano())
}

func TestProgressIsCommittedOnlyForAReader(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{"fed": fedFirst, "routed": routedFirst} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serveChain(t)
			first, reader := beside(fx, text+"shards: 1"), beside(fx, second("second"))
			_, err := reader.Store.Chain.Subscribe(t.Context(), "first")
			testkit.Must(t, err)
			first.Work(worker.Options{})
			goal := stream(t, fx, "A").CachedInfo().TimeStamp.Add(500 * time.Millisecond)
			testkit.Eventually(t, "the idle join makes progress", func() bool {
				m, _, err := first.Store.Output.Mark(t.Context(), 0)
				return err == nil && m.Progress.After(goal)
			})
			testkit.Must(t, reader.Store.Chain.Unsubscribe(t.Context(), "first"))
			testkit.Eventually(t, "it commits no more", func() bool {
				out := stream(t, fx, "JOIN_first_OUT").CachedInfo()
				return out.TimeStamp.Sub(out.State.LastTime) > 1500*time.Millisecond
			})
		})
	}
}

func TestChainsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	fx := serveChain(t)
	reading := func(name, from string) string {
		return strings.Replace(second(name), "{join: first}", from, 1)
	}
	fx.Create(reading("x", "{join: y}")).Create(reading("y", "{join: z}"))
	for text, phrase := range map[string]string{
		reading("z", "{join: x}"):                                "join z reads x, which reads y, which reads z, which is a cycle",
		reading("z", "{subject: join.w.out.>, create: true}"):    "write from: {join: w}",
		reading("z", "{subject: join.x.dead.0.>, create: true}"): "sources.rows.from.create would take",
	} {
		_, err := store.Open(t.Context(), fx.JS, testkit.Spec(t, text), provision.Create)
		mentions(t, fmt.Sprint(err), phrase)
	}
	if _, err := fx.JS.Stream(t.Context(), "KV_JOIN_z"); err == nil {
		t.Error("a refused join has left streams")
	}
}
