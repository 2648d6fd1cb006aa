package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/ops/survey"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// pairNamed is a join of a and b, with further settings.
func pairNamed(name, settings string) string {
	return fmt.Sprintf("{name: %s, key: id, sources: {a: {}, b: {}}, %s}", name, settings)
}

// folderSite is a folder of join files for a server.
func folderSite(t *testing.T, fx *testkit.Fixture, joinFiles ...string) site {
	t.Helper()
	dir := t.TempDir()
	for i, joinFile := range joinFiles {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%d.yaml", i)), []byte(joinFile), 0o600))
	}
	return site{fx, t, dir}
}

// beside is another join on the site's server.
func (s site) beside(joinFile string) site {
	other := *s.Fixture
	return site{other.Create(joinFile), s.t, s.file}
}

// awaitAnswer waits until a route's answer has each of the phrases, and returns whether it was a success.
func (m monitored) awaitAnswer(path string, phrases ...string) (ok bool) {
	m.t.Helper()
	testkit.Eventually(m.t, fmt.Sprintf("%s answers %q", path, phrases), func() bool {
		var body string
		body, ok = m.get(path)
		return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(body, phrase) })
	})
	return ok
}

// summaries reads the output of list --json, as "join health workers backlog rows".
func summaries(p *process) (got []string) {
	p.t.Helper()
	for _, line := range p.lines() {
		s := survey.Summary{Figures: &survey.Figures{}}
		testkit.Must(p.t, json.Unmarshal([]byte(line), &s))
		got = append(got, fmt.Sprint(s.Join, " ", s.Health, " ", len(s.Workers), s.Backlog+s.RouterBacklog, s.Rows))
	}
	return got
}

func TestManyJoinsShareAWorker(t *testing.T) {
	t.Parallel()
	one, two := pairNamed("one", "shards: 1"), pairNamed("two", "shards: 2")
	folder := folderSite(t, testkit.Serve(t, nil), one, two)
	connections := folder.Server.NumClients()
	m := startMonitored(folder)
	if added := folder.Server.NumClients() - connections; added != 1 {
		t.Errorf("the worker has %d connections, want 1", added)
	}
	first, second := folder.beside(one), folder.beside(two)
	monitoredRows(first, 1)
	monitoredRows(second, 1, 2, 3)
	first.AwaitSettled(2)
	second.AwaitSettled(6)

	m.awaitAnswer("/metrics", `jetjoin_rows_total{join="one",shard="0"} 1`, `jetjoin_owned_shards{join="two"} 2`,
		`jetjoin_status_up{join="one"} 1`, `jetjoin_status_up{join="two"} 1`, `go_goroutines{join="two"}`)
	m.awaitAnswer("/", "overview/main.js")
	m.awaitAnswer("/joins.json", `{"join":"one","health":"ok"`, `"rows":3`)
	m.awaitAnswer("/joins/two", "assets/main.js")
	m.awaitAnswer("/joins/two/status.json", `"join":"two"`, `"rows":3`)
	for _, path := range []string{"/status.json", "/joins/three/", "/joins/one/joins.json"} {
		if _, ok := m.get(path); ok {
			t.Errorf("%s is served", path)
		}
	}
	operateAnswers(folder.command("worker", "status", "--check").start().exits(0), "join one", "join two", "JOIN  HEALTH")

	m.terminate()
	folder.command("worker", "status").start().exits(0)
	checked := folder.command("worker", "status", "--check", "--json").start().exits(1).says("join one is blocked: no worker", "join two is blocked")
	if got := summaries(checked); !slices.Equal(got, []string{"one blocked 0 0 1", "two blocked 0 0 3"}) {
		t.Errorf("after the handover, the status is %q", got)
	}
}

func TestAJoinThatCannotRunHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const early = `{name: early, key: id, shards: 1, sources: {a: {from: app.a}, b: {from: app.b}}}`
	sound, damaged := pairNamed("sound", "shards: 1"), pairNamed("damaged", "shards: 1")
	folder := folderSite(t, testkit.New(t, pairNamed("refused", "shards: 1")), pairNamed("refused", "match: all"), early, damaged, sound)
	m := serving(folder.command("worker", "run", "--http", "127.0.0.1:0").start())
	m.awaitAnswer("/joins/damaged/readyz", "ok\n")

	broken := folder.beside(damaged)
	monitoredRows(broken, 1)
	broken.AwaitSettled(2)
	testkit.Must(t, broken.Store.NATS.Stream(subjects.OutStream("damaged")).Purge(t.Context()))
	monitoredRows(broken, 2)
	broken.Await("the shard stops", func(r *status.Report) bool { return r.Health == status.Blocked })

	working := folder.beside(sound)
	monitoredRows(working, 1, 2)
	working.AwaitSettled(4)
	if m.awaitAnswer("/readyz", "refused: this worker cannot run the join: ", "created with match: one", "early: this worker cannot run") {
		t.Error("the worker is ready without two of its joins")
	}
	m.awaitAnswer("/metrics", `jetjoin_status_up{join="refused"} 0`, `jetjoin_rows_total{join="sound",shard="0"} 2`)
	m.awaitAnswer("/joins.json", `"failed":true`, `{"join":"damaged","health":"blocked"`, `{"join":"sound","health":"ok"`)
	m.says(`"level":"ERROR","msg":"cannot run this join; the others go on","join":"refused"`)
	operateAnswers(folder.command("worker", "status").start().exits(2).says("join refused: ", `join "early" does not exist`), "join sound")

	_, err := folder.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "APP", Subjects: []string{"app.*"}})
	testkit.Must(t, err)
	m.awaitAnswer("/joins/early/readyz", "ok\n")
	m.awaitAnswer("/joins.json", `{"join":"early","health":"ok"`)
	m.terminate()
}

func TestAWorkerExitsWhenNoJoinCanRun(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairNamed("one", "shards: 1")).Create(pairNamed("two", "shards: 1"))
	folderSite(t, fx, pairNamed("one", "shards: 1, match: all"), pairNamed("two", "shards: 1, match: collect")).
		command("worker", "run").start().exits(2).says("join one: ", "says all", "join two: ", "says collect")
	folderSite(t, fx, pairNamed("three", "shards: 1"), pairNamed("four", "shards: 1")).
		command("worker", "run", "--no-create").start().exits(1).says("join three: ", "join four: ", "creating them is turned off")
}

func TestListShowsEveryJoin(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	ask(t, fx, 0, "list").says("there is no join on this server")

	_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "APP", Subjects: []string{"app.*"}})
	testkit.Must(t, err)
	_, err = fx.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: names.Bucket("unfinished")})
	testkit.Must(t, err)
	fx.Create(`{name: routed, key: id, shards: 1, sources: {a: {from: app.a}, b: {from: app.b}}}`).Publish("a", `{"id":1}`, `{"id":2}`, `{"id":3}`)
	fx.Create(pairNamed("busy", "shards: 1")).Work(worker.Options{})
	monitoredRows(site{fx, t, ""}, 1, 2)
	fx.AwaitSettled(4)
	want := []string{"busy ok 1 0 2", "routed blocked 0 3 0"}
	if got := summaries(ask(t, fx, 0, "list", "--json")); !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}

	_, err = fx.Create(pairNamed("newer", "shards: 1")).Store.Bucket.PutKey(t.Context(), names.SettingsKey, []byte(`{"version":99}`))
	testkit.Must(t, err)
	table := strings.Fields(ask(t, fx, 1, "list").says(`join "newer" was created by a newer release`).stdout.String())
	if got := strings.Join(table[8:], " "); got != "busy ok 1 0 0 2 0 - newer unknown - - - - - - routed blocked 0 3 0 0 0 no_worker" {
		t.Errorf("listed %s", got)
	}
}

func TestAForbiddenJoinHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	const allowed = people.JoinFile + "shards: 2\n"
	user := documented(t, "worker", "Worker")
	user.Permissions.Publish.Allow = append(user.Permissions.Publish.Allow, "$JS.API.STREAM.NAMES") // for list
	fx := testkit.Serve(t, func(o *server.Options) { o.Users, o.NoAuthUser = []*server.User{{Username: "admin"}, user}, "admin" })
	login := []string{"--user", "worker", "--password", secret}
	folder := folderSite(t, fx.Create(allowed), pairNamed("forbidden", "shards: 1"), allowed)
	m := serving(folder.command("worker", "run", append(login, "--no-create", "--http", "127.0.0.1:0")...).start())
	for id := range 10 {
		fx.Publish("gender", string(people.Gender(id).Data))
		fx.Publish("age", string(people.Age(id).Data))
	}
	fx.AwaitSettled(20)
	m.awaitAnswer("/readyz", "forbidden: this worker cannot run the join: ", "Permissions Violation")
	ask(t, fx, 0, append([]string{"status", "--join", "people", "--check"}, login...)...)
	operateAnswers(ask(t, fx, 0, append([]string{"list"}, login...)...), "people  ok")
	m.terminate()
}
