package e2e

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

func TestGrowingWithLeastPermissions(t *testing.T) {
	t.Parallel()
	const file = people.JoinFile + "timeout: 1h\nretries: 0\nshards: "
	fx := testkit.Serve(t, func(o *server.Options) {
		o.NoAuthUser, o.Users = "admin", []*server.User{
			{Username: "admin"}, documentedFor(t, 4, "worker", "Worker"), documentedFor(t, 4, "feeder", "Feeder"),
			documentedFor(t, 4, "apply", "To plan", "To apply", "To grow"), documentedFor(t, 4, "explain", "Explain and retry"),
		}
	})
	before := site{fx.Create(file + "2"), t, writeFile(t, "people.yaml", file+"2")}
	after := site{fx, t, writeFile(t, "people.yaml", file+"4")}
	as := func(user string, args ...string) []string { return append(args, "--user", user, "--password", secret) }

	worker := before.command("worker", "run", as("worker", "--no-create")...).start()
	fx.Await("every shard has started", func(r *status.Report) bool {
		return !slices.ContainsFunc(r.Shards, func(s status.Shard) bool { return s.Mark.Snapshot.Name == "" })
	})
	apply := after.command("worker", "apply", as("apply", "--yes")...).start().exits(0)
	fx.Await("the join has grown", func(r *status.Report) bool { return len(r.Shards) == 4 && !r.Growth.UnderWay() })

	before.command("feeder", "demo", as("feeder", "--drop", "1", "--no-create")...).start().exits(0)
	for id := range 10 {
		_, err := fx.JS.Publish(t.Context(), subjects.In("people", subjects.Shard(2, strconv.Itoa(id)), "age"), people.Age(id).Data)
		testkit.Must(t, err)
	}
	if r := fx.AwaitSettled(20); r.Rows != 10 || r.Sources[0].Passed+r.Sources[1].Passed == 0 {
		t.Errorf("the status is\n%s", r.Text())
	}
	explain := before.command("worker", "explain", as("explain", "1", "2", "3", "4")...).start().exits(0)
	worker.terminate()
	if log := worker.stderr.String() + apply.stderr.String() + explain.stderr.String(); strings.Contains(strings.ToLower(log), "violation") {
		t.Errorf("a program needed more than the documented permissions:\n%s", log)
	}
}
