package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestDocumentedStepsBackUpAndRestore(t *testing.T) {
	t.Parallel()
	const file = people.JoinFile + "shards: 2\ntimeout: 1h\nretries: 0\n"
	serve := func() *testkit.Fixture {
		return testkit.Serve(t, func(o *server.Options) {
			o.NoAuthUser, o.Users = "admin", []*server.User{
				{Username: "admin"}, documented(t, "backup", "To back up"), documented(t, "restore", "To back up", "To restore"),
			}
		})
	}
	old, standby := serve().Create(file), serve().Create(file)
	from := site{old, t, writeFile(t, "people.yaml", file)}
	from.command("worker", "run").start()
	from.command("feeder", "demo", "--drop", "1").start().exits(0)
	for id := range 5 {
		old.Publish("age", string(people.Age(id).Data))
	}
	old.AwaitIn(15)

	here := strings.NewReplacer("nats://old:4222", old.Server.ClientURL(), "nats://new:4222", standby.Server.ClientURL())
	for _, step := range append(documentedSteps(t, "backup.md", "Back up"), documentedSteps(t, "backup.md", "Restore")...) {
		args := strings.Fields(here.Replace(step))[1:]
		if args[0] == "backup" || args[0] == "restore" {
			args = append(args, "--user", args[0], "--password", secret)
		}
		p := command(t, "worker", args...)
		p.cmd.Dir = filepath.Dir(from.file)
		if p.start(); args[0] != "run" {
			p.exits(0)
		}
		if strings.Contains(strings.ToLower(p.stderr.String()), "violation") {
			t.Errorf("%s needed more than the documented permissions", args[0])
		}
	}
	for id := 5; id < 10; id++ {
		standby.Publish("age", string(people.Age(id).Data))
	}
	standby.AwaitSettled(20)
	sameLines(t, "rows", standby.Rows(), peopleRows(10))
}

// TestAnyServerRestoresABackup is also run against older servers, by .ci/servers.
func TestAnyServerRestoresABackup(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		reach func(t *testing.T, limits string) way
		from  bool
	}{"a cluster, with from": {threeServers, true}, "a leaf": {leafWithDomain, false}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := newVisit(t, c.reach(t, "max_payload: 65536\n"), c.from)
			v.publish("a", v.record("done", 0), v.record("large", v.large))
			v.publish("b", v.record("done", 0))
			first := v.start("worker", "run")
			v.await("one waits in a snapshot alone", func(r *status.Report) bool {
				trimmed := true
				for shard := range 2 {
					log, err := v.home.Stream(t.Context(), fmt.Sprint("JOIN_people_IN_", shard))
					trimmed = trimmed && err == nil && (c.from || log.CachedInfo().State.Msgs == 0)
				}
				return r.Rows == 1 && r.Waiting == 1 && trimmed
			})
			dir := t.TempDir()
			operateAnswers(v.start("worker", "backup", dir).exits(0), "1 row, 0 dead letters and 1 waiting record")
			first.terminate()
			v.start("worker", "delete", "--yes").exits(0)

			context, err := json.Marshal(v.context)
			testkit.Must(t, err)
			operateAnswers(command(t, "worker", "restore", dir, "--context", writeFile(t, "way.json", string(context))).start().exits(0), "has been restored")
			v.start("worker", "run")
			v.publish("b", v.record("large", 0))
			v.await("both have joined", func(r *status.Report) bool { return r.Rows == 2 })
			sameLines(t, "rows", v.start("worker", "tail").exits(0).lines(), []string{
				`{"a":` + v.record("done", 0) + `,"b":` + v.record("done", 0) + "}", `{"a":` + v.record("large", v.large) + `,"b":` + v.record("large", 0) + "}",
			})
		})
	}
}
