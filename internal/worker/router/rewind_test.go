package router_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// backUp copies a stream as nats stream backup does, and returns what puts the copy in its place.
func backUp(t *testing.T, fx *testkit.Fixture, name string) (restore func()) {
	t.Helper()
	nc := fx.JS.Conn()
	ask := func(subject string, request []byte) []byte {
		reply, err := nc.Request(subject, request, testkit.Patience)
		testkit.Must(t, err)
		var refusal struct{ Error *jetstream.APIError }
		if json.Unmarshal(reply.Data, &refusal) == nil && refusal.Error != nil {
			t.Fatal(refusal.Error)
		}
		return reply.Data
	}
	inbox, err := nc.SubscribeSync(nc.NewInbox())
	testkit.Must(t, err)
	var manifest struct {
		Config json.RawMessage `json:"config"`
		State  json.RawMessage `json:"state"`
	}
	testkit.Must(t, json.Unmarshal(ask("$JS.API.STREAM.SNAPSHOT."+name, fmt.Appendf(nil, `{"deliver_subject":%q}`, inbox.Subject)), &manifest))
	var chunks [][]byte
	for len(chunks) == 0 || len(chunks[len(chunks)-1]) > 0 { // an empty one ends them
		chunk, err := inbox.NextMsg(testkit.Patience)
		testkit.Must(t, err)
		if chunks = append(chunks, chunk.Data); chunk.Reply != "" {
			testkit.Must(t, chunk.Respond(nil))
		}
	}
	return func() {
		testkit.Must(t, fx.JS.DeleteStream(t.Context(), name))
		request, err := json.Marshal(manifest)
		testkit.Must(t, err)
		var begun struct {
			Subject string `json:"deliver_subject"`
		}
		testkit.Must(t, json.Unmarshal(ask("$JS.API.STREAM.RESTORE."+name, request), &begun))
		for _, chunk := range chunks {
			ask(begun.Subject, chunk)
		}
	}
}

func span(from, to int) (ids []int) {
	for id := from; id < to; id++ {
		ids = append(ids, id)
	}
	return ids
}

// awaitPairs waits for one row for each id before n.
func awaitPairs(t *testing.T, fx *testkit.Fixture, n int) *status.Report {
	t.Helper()
	report := fx.Await("the pairs are joined", func(r *status.Report) bool { return r.Rows >= uint64(n) && r.Waiting == 0 && r.Router.Backlog == 0 })
	var want []string
	for id := range n {
		want = append(want, fmt.Sprintf(`{"id":%d}`, id))
	}
	if got := slices.Sorted(slices.Values(fx.Rows())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got the rows %v, want each id before %d once", got, n)
	}
	equal(t, "records in", report.Sources[0].In+report.Sources[1].In, uint64(2*n))
	return report
}

func TestStreamThatIsRestored(t *testing.T) {
	t.Parallel()
	const shared = "name: j\nshards: 4\nkey: id\nselect: [id]\ntimeout: 1h\nretries: 0\nsources: {a: {from: s.a}, b: {from: s.b}}"
	for name, c := range map[string]struct {
		down   bool
		then   int
		delete []uint64
	}{
		"while workers run":                 {then: 20},
		"and stays shorter":                 {then: 3},
		"while they are down":               {down: true, then: 20},
		"and grows to the same length":      {down: true, then: 15},
		"and stays shorter with them down":  {down: true, then: 3},
		"and loses the messages by the end": {down: true, then: 20, delete: []uint64{9, 10, 39, 40}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t, jetstream.StreamConfig{Name: "S", Subjects: []string{"s.>"}})
			pairs := func(from, to int) {
				for id := from; id < to; id++ {
					if next := lastSeq(t, fx, "S") + 1; from > 5 && slices.Contains(c.delete, next) {
						produce(t, fx, "s.other", 0, 0)
					}
					produce(t, fx, "s.a", id)
					produce(t, fx, "s.b", id)
				}
			}
			w := fx.Create(shared).Work(worker.Options{})
			pairs(0, 5)
			restore := backUp(t, fx, "S")
			pairs(5, 20)
			if awaitPairs(t, fx, 20); c.down {
				w.Stop()
			}
			restore()
			pairs(20, 20+c.then)
			for _, seq := range c.delete {
				testkit.Must(t, stream(t, fx, "S").DeleteMsg(t.Context(), seq))
			}
			if c.down {
				w = fx.Work(worker.Options{})
			}
			equal(t, "a rewind is reported", wasRewound(awaitPairs(t, fx, 20+c.then)), true)

			// The next router goes on from there.
			w.Stop()
			fx.Work(worker.Options{})
			pairs(20+c.then, 24+c.then)
			awaitPairs(t, fx, 24+c.then)
		})
	}
}

var wasRewound = hasProblem("stream_rewound")

func TestStreamThatIsMadeAnewBeforeAnyWorkerHasRun(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	produce(t, fx, "a.x", 100, 101)
	fx.Create(strings.ReplaceAll(file("shards: 2", "timeout: 1h"), "{subject", "{start: new, subject"))
	testkit.Must(t, fx.JS.DeleteStream(t.Context(), "A"))
	create(t, fx, jetstream.StreamConfig{Name: "A", Subjects: []string{"a.x"}})
	produce(t, fx, "a.x", span(0, 4)...)
	produce(t, fx, "b.x", span(0, 4)...)
	fx.Work(worker.Options{})
	equal(t, "a rewind is reported", wasRewound(awaitPairs(t, fx, 4)), true)
}

func TestRestoredMirrorRepeatsNothing(t *testing.T) {
	t.Parallel()
	hub, fx, link := linked(t)
	create(t, fx, jetstream.StreamConfig{Name: "B", Mirror: &jetstream.StreamSource{Name: "FAR", Domain: "hub"}})
	pairs := func(from, to int) {
		produce(t, fx, "a.x", span(from, to)...)
		produce(t, hub, "b.x", span(from, to)...)
	}
	fx.Create(file("shards: 2", "timeout: 1h")).Work(worker.Options{})
	pairs(0, 2)
	awaitPairs(t, fx, 2)
	restore := backUp(t, fx, "B")
	pairs(2, 6)
	awaitPairs(t, fx, 6)

	link.Lock()
	restore()
	testkit.Eventually(t, "the router finds the mirror short", func() bool { return timesLogged(fx, "the stream has gone back") > 0 })
	link.Unlock()
	pairs(6, 8)
	awaitPairs(t, fx, 8)
}

func TestBucketThatIsRestored(t *testing.T) {
	t.Parallel()
	for name, down := range map[string]bool{"while workers run": false, "while they are down": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			bucket := newBucket(t, fx, jetstream.KeyValueConfig{})
			bucket.set("first", 1, 2)
			restore := backUp(t, fx, "KV_T")
			w := fx.Create(lookup("bucket: T")).Work(worker.Options{})
			bucket.set("undone", 2, 3)
			produce(t, fx, "a.x", 3)
			if awaitRows(t, fx, "3 undone"); down {
				w.Stop()
			}
			restore()
			bucket.set("new", 4, 5, 6)
			produce(t, fx, "a.x", span(1, 7)...)
			if down {
				fx.Work(worker.Options{})
			}
			report := awaitRows(t, fx, "1 first", "2 first", "3 undone", "3 null", "4 new", "5 new", "6 new")
			equal(t, "a rewind is reported", wasRewound(report), true)
		})
	}
}

func TestTableWhoseStreamIsRestoredBeforeItsLoad(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	change := func(id int, v string) {
		_, err := fx.JS.Publish(t.Context(), "b.x", fmt.Appendf(nil, `{"id":%d,"v":%q}`, id, v))
		testkit.Must(t, err)
	}
	change(1, "kept")
	restore := backUp(t, fx, "B")
	change(2, "undone")
	fx.Create(lookup("from: b.x, key: id"))
	restore()
	produce(t, fx, "a.x", 1, 2)
	fx.Work(worker.Options{})
	awaitRows(t, fx, "1 kept", "2 null")
}

func timesLogged(fx *testkit.Fixture, phrase string) int {
	return strings.Count(fx.Log.String(), phrase)
}
