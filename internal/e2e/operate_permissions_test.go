package e2e

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestTailResumeAndDeleteWithTheLeastPermissions(t *testing.T) {
	t.Parallel()
	const file = people.JoinFile + "shards: 2"
	fx := testkit.Serve(t, func(o *server.Options) {
		o.Users, o.NoAuthUser = []*server.User{
			{Username: "admin"}, documented(t, "tail", "To tail"), documented(t, "resume", "Worker", "Explain and retry"), documented(t, "delete", "To delete"),
		}, "admin"
	})
	s := site{fx.Create(file), t, writeFile(t, "people.yaml", file)}
	run := func(command string, args ...string) *process {
		return s.command("worker", command, append(args, "--user", command, "--password", secret)...).start().exits(0)
	}
	w := s.Work(worker.Options{})
	s.Publish("gender", string(people.Gender(0).Data))
	s.Publish("age", string(people.Age(0).Data), `{"id":"alone","age":1}`)
	s.AwaitIn(3)
	w.Stop()
	sameLines(t, "rows", run("tail").lines(), peopleRows(1))

	damaged := subjects.Shard(2, "alone")
	for _, stream := range []string{names.ObjectStream("people"), names.InStream("people", damaged)} {
		testkit.Must(t, s.Store.NATS.Stream(stream).Purge(t.Context()))
	}
	run("resume", "--shard", fmt.Sprint(damaged)).says("1 waiting records of age are lost", "goes on from here")

	operateAnswers(run("delete", "--yes"), "deleted KV_JOIN_people")
}
