package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// TestAnyServerRunsEveryCommand is also run against older servers, by .ci/servers.
func TestAnyServerRunsEveryCommand(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reach  func(t *testing.T, limits string) way
		limits string
		from   bool
	}{
		"one server":                   {oneServer, "", false},
		"a cluster, with from":         {threeServers, "", true},
		"a leaf":                       {leafWithDomain, "", false},
		"a leaf, with from":            {leafWithDomain, "", true},
		"a leaf with nothing, of 64kB": {leafWithNothing, "max_payload: 65536\n", true},
		"an import, with from":         {imported, "", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newVisit(t, c.reach(t, c.limits), c.from)
			v.joinsAcrossATakeover()
			v.timesOutAndRetries()
			v.endsWithNothingLeft()
		})
	}
}

// visit is a join that is worked and operated by one way.
type visit struct {
	way
	t       *testing.T
	join    string // its file, but for the timeout
	file    string
	config  string // the directory of the NATS context
	large   int    // bytes of padding, which in base64 are past max_payload
	workers []*process
}

func newVisit(t *testing.T, w way, from bool) *visit {
	t.Helper()
	v := &visit{way: w, t: t, config: t.TempDir(), large: int(w.js.Conn().MaxPayload() * 85 / 100)}
	v.join = fmt.Sprintf("name: people\nkey: id\nshards: 2\nreplicas: %d\nretries: 0\nkeep: 100ms\nsources: {a: {}, b: {}}\n", w.replicas)
	if from {
		v.join = strings.Replace(v.join, "{a: {}, b: {}}", "{a: {from: {subject: hr.a, start: 1h}}, b: {from: hr.b}}", 1)
		_, err := w.home.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HR", Subjects: []string{"hr.>"}, Replicas: w.replicas})
		testkit.Must(t, err)
	}
	v.file = writeFile(t, "people.yaml", v.join+"timeout: 1h")
	context, err := json.Marshal(w.context)
	testkit.Must(t, err)
	testkit.Must(t, os.MkdirAll(filepath.Join(v.config, "nats/context"), 0o700))
	testkit.Must(t, os.WriteFile(filepath.Join(v.config, "nats/context/way.json"), context, 0o600))
	return v
}

func (v *visit) start(program string, args ...string) *process {
	v.t.Helper()
	if v.least && (program == "feeder" || args[0] == "run") {
		args = append(args, "--user", program, "--password", secret)
	}
	p := command(v.t, program, append(args, "-c", v.file, "--context", "way")...)
	p.cmd.Env = append(p.cmd.Env, "XDG_CONFIG_HOME="+v.config)
	if args[0] == "run" {
		v.workers = append(v.workers, p)
	}
	return p.start()
}

func (v *visit) await(what string, holds func(*status.Report) bool) {
	v.t.Helper()
	s, err := store.Open(v.t.Context(), v.home, testkit.Spec(v.t, readFile(v.t, v.file)), provision.Inspect)
	testkit.Must(v.t, err)
	testkit.Eventually(v.t, what, func() bool {
		report, err := health.Check(v.t.Context(), s)
		return err == nil && holds(report)
	})
}

func (v *visit) record(id string, padding int) string {
	return fmt.Sprintf(`{"id":%q,"pad":%q}`, id, strings.Repeat("x", padding))
}

// joinsAcrossATakeover has a large message in every place: the user's stream, the end of
// a log, a snapshot and the output.
func (v *visit) joinsAcrossATakeover() {
	t := v.t
	v.start("feeder", "send", "a="+writeFile(t, "a.jsonl", v.record("small", 0)+"\n"+v.record("large", v.large))).exits(0)
	first := v.start("worker", "run")
	v.await("both wait", func(r *status.Report) bool { return r.Waiting == 2 })
	operateAnswers(v.start("worker", "explain", "large").exits(0), "waiting for b")
	operateAnswers(v.start("worker", "status").exits(0), "people")
	first.kill()
	v.start("worker", "resume", "--shard", fmt.Sprint(subjects.Shard(2, "large"))).exits(0).says("no damage")

	v.file = writeFile(t, "people.yaml", v.join+"timeout: 100ms")
	v.start("worker", "run")
	follow := v.start("worker", "tail", "--follow")
	v.await("the shards are taken over", func(r *status.Report) bool { return r.Shards[0].Takeovers > 0 && r.Shards[1].Takeovers > 0 })
	v.publish("b", v.record("large", 0), v.record("small", 0))
	testkit.Eventually(t, "the rows are printed", func() bool { return len(follow.lines()) == 2 })
	follow.terminate()
	sameLines(t, "rows", v.start("worker", "tail").exits(0).lines(), []string{
		`{"a":` + v.record("small", 0) + `,"b":` + v.record("small", 0) + "}", `{"a":` + v.record("large", v.large) + `,"b":` + v.record("large", 0) + "}",
	})
}

func (v *visit) publish(source string, records ...string) {
	v.t.Helper()
	feeder, err := feed.New(v.t.Context(), v.js, testkit.Spec(v.t, readFile(v.t, v.file)), feed.Options{})
	testkit.Must(v.t, err)
	defer feeder.Close()
	for _, data := range records {
		testkit.Must(v.t, feeder.Publish(v.t.Context(), feed.Record{Source: source, Data: []byte(data)}))
	}
}

func (v *visit) timesOutAndRetries() {
	deaths := func(n uint64) func(*status.Report) bool {
		return func(r *status.Report) bool { return r.Sources[0].Dead["timeout"] == n }
	}
	v.publish("a", v.record("alone", v.large))
	v.await("it times out", deaths(1))
	operateAnswers(v.start("worker", "tail", "--dead").exits(0), `"timeout"`, v.record("alone", v.large))
	operateAnswers(v.start("worker", "explain", "alone", "--since", "1h").exits(0), "dead (timeout)")
	operateAnswers(v.start("worker", "retry").exits(0), "fed 1 timeout of a")
	v.await("it times out again", deaths(2))
}

func (v *visit) endsWithNothingLeft() {
	t := v.t
	operateAnswers(v.start("worker", "apply", "--yes").exits(0), "nothing to apply")
	testkit.Eventually(t, "every message is acked", func() bool {
		consumer, err := v.home.Consumer(t.Context(), subjects.InStream("people", subjects.Shard(2, "large")), subjects.Consumer)
		return err == nil && consumer.CachedInfo().NumAckPending == 0
	})
	v.workers[1].terminate()
	for _, worker := range v.workers {
		if log := worker.stderr.String(); strings.Contains(strings.ToLower(log), "violation") {
			t.Error("a worker needed more than the documented permissions")
		}
	}
	operateAnswers(v.start("worker", "delete", "--yes").exits(0), "deleted KV_JOIN_people")
	for name := range v.home.StreamNames(t.Context()).Name() {
		if name != "HR" {
			t.Errorf("stream %s is left", name)
		}
	}
}
