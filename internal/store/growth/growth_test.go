package growth_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// TestWaitingRecordsFindTheirPartners grows twice, with producers by each of the three numbers.
func TestWaitingRecordsFindTheirPartners(t *testing.T) {
	bothWays(t, func(t *testing.T, file string) {
		fx, w := started(t, file)
		fx.Publish("a", records(0, 90, "")...)
		grow(t, fx, 4)
		publishBy(t, fx, 2, "b", records(0, 30, "")...)
		grow(t, fx, 8)
		if r := fx.AwaitIn(120); r.Waiting != 60 {
			t.Errorf("%d records wait, want 60", r.Waiting)
		}
		w.Stop()
		publishBy(t, fx, 2, "b", records(30, 50, "")...)
		publishBy(t, fx, 4, "b", records(50, 70, "")...)
		publishBy(t, fx, 8, "b", records(70, 90, "")...)
		fx.Work(worker.Options{}) // whose file still has two shards
		awaitRows(t, fx, records(0, 90, ""))

		r := fx.AwaitSettled(180)
		if a, b := r.Sources[0], r.Sources[1]; a.In != 90 || b.In != 90 || a.Joined != 90 || a.Passed != 0 || (b.Passed > 0) == fx.Spec.Routed() {
			t.Errorf("the counts are %+v", r.Sources)
		}
		if slices.ContainsFunc(r.Shards, func(s status.Shard) bool { return s.Rows == 0 || s.Waiting > 0 }) {
			t.Errorf("some shard has no rows, or waiting records:\n%s", r.Text())
		}
	})
}

func TestPassedRecordsAreCountedOnce(t *testing.T) {
	t.Parallel()
	fx, w := started(t, fed)
	grow(t, fx, 6)
	var moved uint64
	for id := range 60 {
		if names.Shard(6, fmt.Sprint(id)) >= 2 {
			moved++
		}
	}
	publishBy(t, fx, 2, "a", records(0, 60, "")...)
	fx.AwaitIn(60)
	w.Crash() // so that the next owners replay the records
	fx.Work(worker.Options{})
	publishBy(t, fx, 6, "b", records(0, 60, "")...)
	r := awaitRows(t, fx, records(0, 60, ""))
	fx.Await("the quiet logs have been read", func(r *status.Report) bool { return r.Backlog == 0 })
	says(t, r.Text(), fmt.Sprintf("a: %d records passed on to another shard", moved), "hash by 6 shards")
}

// A parent that replays its log goes by that bundle's cursor, and would otherwise pass its records on again.
func TestTrimmingKeepsTheLastBundleFromAParent(t *testing.T) {
	t.Parallel()
	fx, w := started(t, fed)
	grow(t, fx, 4)
	publishBy(t, fx, 2, "a", records(0, 60, "")...)
	fx.AwaitIn(60)
	w.Stop()
	child := fx.Store.Shard(3)
	log, err := child.Bounds(t.Context())
	testkit.Must(t, err)
	testkit.Must(t, child.Trim(t.Context(), log.Last+1))
	if label, _, err := child.LastBundle(t.Context(), shardlog.Passed); err != nil || len(label.Cursors) == 0 {
		t.Errorf("got %+v and %v, want the parent's cursor", label, err)
	}
}

func TestFeederGoesByTheStoredNumber(t *testing.T) {
	t.Parallel()
	fx, _ := started(t, fed)
	grow(t, fx, 4)
	child := 0
	for names.Shard(4, fmt.Sprint(child)) != 3 {
		child++
	}
	testkit.Eventually(t, "a feeder from before the growth hashes by 4", func() bool {
		fx.Publish("a", records(child, child+1, "")...)
		_, err := fx.Store.NATS.Stream(names.InStream("j", 3)).Last(t.Context(), names.In("j", 3, "a"))
		return err == nil
	})
	fx.Create(fed).Publish("b", records(child, child+1, "")...)
	_, err := fx.Store.NATS.Stream(names.InStream("j", 3)).Last(t.Context(), names.In("j", 3, "b"))
	testkit.Must(t, err)
}

// TestChildWaitsForItsParent has a record's partner, and a table's older change, stay in the log of
// a parent without an owner for longer than the timeout.
func TestChildWaitsForItsParent(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second
	fx, w := started(t, "name: j\nkey: id\ntimeout: 2s\nretries: 0\nshards: 1\nsources: {a: {}, b: {}}\ntables: {t: {key: id, by: a:id}}\nselect: [id, t:v as v]")
	grow(t, fx, 2)
	w.Stop()
	fx.Create("name: j\nkey: id\ntimeout: 2s\nretries: 0\nshards: 2\nsources: {a: {}, b: {}}\ntables: {t: {key: id, by: a:id}}\nselect: [id, t:v as v]")
	fx.Work(worker.Options{Shards: []int{1}})
	for _, rec := range records(0, 8, "") {
		rec = strings.TrimSuffix(rec, "}")
		publishBy(t, fx, 1, "t", rec+`,"v":"old"}`)
		publishBy(t, fx, 2, "t", rec+`,"v":"new"}`)
		publishBy(t, fx, 2, "a", rec+"}")
		publishBy(t, fx, 1, "b", rec+"}")
	}
	published := time.Now()
	fx.Await("the timeout is over", func(r *status.Report) bool { return r.Time.Sub(published) > timeout+timeout/4 })
	fx.Work(worker.Options{Shards: []int{0}})
	awaitRows(t, fx, records(0, 8, `,"v":"new"`))

	fx.Publish("a", records(8, 16, "")...)
	fx.AwaitSettled(24)
	if dead := fx.Dead(); len(dead) != 8 {
		t.Errorf("%d records have timed out, want the 8 without a partner", len(dead))
	}
}

func TestTablesAreDividedAndCopied(t *testing.T) {
	bothWays(t, func(t *testing.T, file string) {
		own, all := "", ""
		if file == routed {
			own, all = ", from: {subject: in.own, create: true}", ", from: {subject: in.all, create: true}"
		}
		fx, _ := started(t, strings.Replace(file, "select: [id]", "select: [id, own:v as own, all:v as all]", 1)+
			"tables: {own: {key: id, by: a:id, wait: 1h"+own+"}, all: {key: name, by: a:kind, wait: 1h"+all+"}}")
		fx.Publish("own", records(0, 30, `,"v":#`)...)
		fx.Publish("all", `{"name":"x","v":1}`, `{"name":"y","v":1}`)
		fx.Publish("a", records(0, 20, `,"kind":"x"`)...)
		fx.Publish("a", records(20, 40, `,"kind":"y"`)...)
		fx.Publish("b", records(30, 40, "")...) // whose rows wait for the table own
		fx.AwaitIn(50)
		grow(t, fx, 6)

		for shard := range 2 { // as a producer that knows of two shards would
			subject := names.In("j", shard, "all")
			if file == routed {
				subject = "in.all"
			}
			_, err := fx.JS.Publish(t.Context(), subject, []byte(`{"name":"y","v":2}`))
			testkit.Must(t, err)
		}
		publishBy(t, fx, 2, "own", records(30, 40, `,"v":#`)...)
		publishBy(t, fx, 6, "b", records(0, 30, "")...)
		r := awaitRows(t, fx, slices.Concat(records(0, 20, `,"own":#,"all":1`), records(20, 40, `,"own":#,"all":2`)))
		if own, all := r.Tables[0], r.Tables[1]; own.Keys != 40 || own.Hits != 40 || all.Keys != 2 {
			t.Errorf("the tables are %+v", r.Tables)
		}
	})
}

// TestRowsStayInOrder grows while each key gets row after row, and reads them through the forwarder
// and through a second join.
func TestRowsStayInOrder(t *testing.T) {
	const keys = 16
	t.Parallel()
	for name, source := range map[string]string{"fed": "{}", "routed": "{from: {subject: in.a, create: true}}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx, _ := started(t, "name: j\nkey: id\nshards: 2\nselect: [id, n]\noutput: {subject: rows, create: true, pack: 4}\nsources: {a: "+source+"}")
			fx.Work(worker.Options{})
			second := *fx
			second.Create("name: k\nkey: id\nshards: 1\nselect: [id, n]\nsources: {j: {from: {join: j}}}").Work(worker.Options{})

			var want []string
			rounds := 0
			publish := func() {
				round := records(0, keys, fmt.Sprintf(`,"n":%d`, rounds))
				publishBy(t, fx, 2, "a", round[:keys/2]...)
				fx.Publish("a", round[keys/2:]...)
				want, rounds = append(want, round...), rounds+1
			}
			publish()
			second.AwaitIn(keys)
			begin(t, fx, 8)
			fx.Await("the join has grown", func(r *status.Report) bool { publish(); return !r.Growth.UnderWay() })
			publish()

			awaitRows(t, &second, want)
			for reader, rows := range map[string][]string{"the target": linesIn(t, fx, names.TargetStream("j"), len(want)), "the second join": second.Rows()} {
				sameLines(t, "rows in "+reader, rows, want)
				var next [keys]int
				for _, row := range rows {
					var id, n int
					if _, err := fmt.Sscanf(row, `{"id":%d,"n":%d}`, &id, &n); err != nil || n != next[id] {
						t.Fatalf("%s has %s in place of row %d of that key", reader, row, next[id])
					}
					next[id]++
				}
			}
		})
	}
}
