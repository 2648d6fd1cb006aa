package service_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nats.go/micro"

	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const (
	asked = "name: j\nshards: 4\nquery: {subject: ask.j}\n"
	pairs = asked + "key: id\ntimeout: 1h\nretries: 0\nsources: {a: {}, b: {}}\n"
)

var instant = regexp.MustCompile(`"\d{4}-[^"]*Z"`)

// try returns a reply's error code, and its body with T for each time. Without a reply the code is 503.
func try(t *testing.T, fx *testkit.Fixture, request string) (code, body string) {
	reply, err := fx.JS.Conn().Request("ask.j", []byte(request), testkit.Patience)
	if errors.Is(err, nats.ErrNoResponders) {
		return "503", "no worker: try again"
	} else if err != nil {
		t.Error(err)
		return "", ""
	}
	return reply.Header.Get(micro.ErrorCodeHeader), instant.ReplaceAllString(string(reply.Data), "T")
}

// ask tries again for as long as it is told to, and fails the test unless the first other reply has what is wanted.
func ask(t *testing.T, fx *testkit.Fixture, request, wantCode, want string) {
	t.Helper()
	var code, body string
	testkit.Eventually(t, request+" has a final reply", func() bool {
		code, body = try(t, fx, request)
		return !strings.Contains(body, "try again")
	})
	if code != wantCode || code == "" && body != want || !strings.Contains(body, want) {
		t.Errorf("%.80s: got %s %s, want %s %s", request, code, body, wantCode, want)
	}
}

func waitingFor(id int) string {
	return fmt.Sprintf(`{"waiting":[{"source":"a","record":{"id":%d},"stored":T,"until":T,"missing":["b"],"joined":false}]}`, id)
}

func TestAnyWorkerAnswersForAnyShardThroughAHandover(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs)
	first := fx.Work(worker.Options{ID: "first"})
	for id := range 8 {
		fx.Publish("a", fmt.Sprintf(`{"id":%d}`, id))
	}
	fx.AwaitIn(8)
	askAll := func() {
		for id := range 8 {
			ask(t, fx, fmt.Sprintf(`{"key":[%d]}`, id), "", waitingFor(id))
		}
	}
	askAll()
	fx.Work(worker.Options{ID: "second"})
	fx.Await("both workers own shards", func(r *status.Report) bool {
		askAll()
		owners := map[string]bool{}
		for _, shard := range r.Shards {
			owners[shard.Owner] = true
		}
		return owners["first"] && owners["second"]
	})
	askAll()
	first.Stop()
	askAll()

	fx.Publish("b", `{"id":3}`)
	fx.AwaitIn(9)
	ask(t, fx, `{"key":"3"}`, "", `{"waiting":[]}`)
}

func TestAViewAnswersOnlyOnceItsTablesHaveLoaded(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "DB", Subjects: []string{"db.*"}})
	testkit.Must(t, err)
	for _, change := range []string{`db.orders {"id":1}`, `db.lines {"n":1,"order":1}`, `db.lines {"n":2,"order":1}`} {
		subject, body, _ := strings.Cut(change, " ")
		_, err := fx.JS.Publish(t.Context(), subject, []byte(body))
		testkit.Must(t, err)
	}
	fx.Create(asked + `
tables:
  orders: {from: db.orders, key: id}
  lines:  {from: db.lines, key: n, many: order}
  notes:  {from: db.notes, key: id, by: "orders:id", optional: true}
compute: {count: len(lines)}
select: ["orders:id", count]`).Work(worker.Options{})
	ask(t, fx, `{"key":[1]}`, "", `{"row":{"id":1,"count":2}}`)
	ask(t, fx, `{"table":"lines","key":[1]}`, "", `{"record":[{"n":1,"order":1},{"n":2,"order":1}]}`)
	for id := 2; id < 12; id++ { // so also shards that have got no record
		ask(t, fx, fmt.Sprintf(`{"key":[%d]}`, id), "", `{"row":null}`)
	}
}

func TestAQuietShardGivesNoRecordThatHasExpired(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs+"tables: {brief: {key: id, by: id, expire: 300ms}, lasting: {key: id, by: id, expire: 1h}}")
	fx.Work(worker.Options{})
	fx.Publish("lasting", `{"id":1}`)
	fx.Publish("brief", `{"id":1}`)
	stored := fx.Await("the changes are read", func(r *status.Report) bool { return r.Tables[0].Changes+r.Tables[1].Changes == 2 }).Time
	testkit.Eventually(t, "the entry has run out", func() bool { return fx.Status().Time.Sub(stored) > 400*time.Millisecond })
	ask(t, fx, `{"table":"brief","key":[1]}`, "", `{"record":null}`)
	ask(t, fx, `{"table":"lasting","key":[1]}`, "", `{"record":{"id":1}}`)

	keys, err := explain.ParseKeys(fx.Spec, "brief", []string{"1"})
	testkit.Must(t, err)
	story, err := explain.Keys(t.Context(), fx.Store, keys, explain.Options{Table: "brief", Limit: 5, Progress: &testkit.Buffer{}})
	testkit.Must(t, err)
	if text := strings.Join(story, "\n"); !strings.Contains(text, "table brief now has nothing") {
		t.Errorf("explain says:\n%s", text)
	}
}

func TestRefusalsAndTheirCounts(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs)
	fx.Work(worker.Options{})
	ask(t, fx, `{"key":[1]}`, "", `{"waiting":[]}`)
	ask(t, fx, `42`, "400", `not a JSON object`)
	ask(t, fx, `{"key":["`+strings.Repeat("x", 5000)+`"]}`, "413", `may have 4096","retry":false`)

	conn := fx.JS.Conn()
	stray, err := conn.SubscribeSync("orders.created")
	testkit.Must(t, err)
	testkit.Must(t, conn.PublishRequest("ask.j", "orders.created", []byte(`{"key":[1]}`)))
	ask(t, fx, `{"key":[1]}`, "", `{"waiting":[]}`)
	if n, _, _ := stray.Pending(); n > 0 || !strings.Contains(fx.Log.String(), "no reply subject that starts with _") {
		t.Errorf("%d replies went to a subject that is no inbox", n)
	}

	reply, err := conn.Request("$SRV.STATS.jetjoin-j", nil, testkit.Patience)
	testkit.Must(t, err)
	var stats micro.Stats
	var results map[string]int
	testkit.Must(t, json.Unmarshal(reply.Data, &stats))
	testkit.Must(t, json.Unmarshal(stats.Endpoints[0].Data, &results))
	if results["answered"] != 2 || results["invalid"] != 2 || results["too_large"] != 1 || stats.Endpoints[0].Subject != "ask.j" {
		t.Errorf("the service's stats are %s", reply.Data)
	}
}

func TestLargeAnswersAreRationedAndTheJoinGoesOn(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs)
	fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1,"pad":"`+strings.Repeat("x", 900_000)+`"}`)
	fx.AwaitIn(1)
	testkit.Eventually(t, "a request is refused for its cost", func() bool {
		var clients sync.WaitGroup
		var refused sync.Map
		for range 16 {
			clients.Go(func() {
				code, body := try(t, fx, `{"key":[1]}`)
				refused.Store(code == "429" && strings.HasSuffix(body, `try again","retry":true}`), true)
			})
		}
		clients.Wait()
		_, some := refused.Load(true)
		return some
	})
	fx.Publish("b", `{"id":1}`)
	fx.AwaitSettled(2)
}

func TestQueryIsOffByDefaultAndNeedsASubjectThatNoStreamHolds(t *testing.T) {
	t.Parallel()
	off := strings.Replace(pairs, "query: {subject: ask.j}\n", "", 1)
	fx := testkit.New(t, off)
	fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1}`)
	fx.AwaitIn(1)
	for _, subject := range []string{"$SRV.PING", "join.j.query.0"} {
		if _, err := fx.JS.Conn().Request(subject, []byte(`{"key":[1]}`), testkit.Patience); !errors.Is(err, nats.ErrNoResponders) {
			t.Errorf("%s: %v", subject, err)
		}
	}

	on := testkit.Spec(t, pairs)
	planned := func() plan.Change {
		p, err := plan.Make(t.Context(), fx.JS, on, plan.Options{})
		testkit.Must(t, err)
		return p.Changes[0]
	}
	if got, want := planned(), (plan.Change{Setting: "query.subject", From: "none", To: "ask.j", By: plan.ByRollout}); got != want {
		t.Errorf("the plan has %+v", got)
	}
	_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "ASK", Subjects: []string{"ask.>"}})
	testkit.Must(t, err)
	const held = "stream ASK holds ask.j"
	if got := planned(); !strings.Contains(got.Refused, held) {
		t.Errorf("with a stream, the plan has %+v", got)
	}
	if err := worker.Run(t.Context(), fx.JS, on, worker.Options{Logger: slog.New(slog.DiscardHandler)}); err == nil || !strings.Contains(err.Error(), held) {
		t.Errorf("with a stream, a worker returns %v", err)
	}
}
