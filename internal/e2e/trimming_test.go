package e2e

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestOperatorsOutputStreamIsTrimmedWithTheLeastPermissions(t *testing.T) {
	t.Parallel()
	const file = people.JoinFile + "shards: 2\noutput: {max_age: 1s}\n"
	s := site{t: t, file: writeFile(t, "people.yaml", file), Fixture: testkit.Serve(t, func(o *server.Options) {
		o.Users, o.NoAuthUser = []*server.User{{Username: "admin"}, documented(t, "worker", "Worker")}, "admin"
	})}
	s.createStreams()
	s.command("feeder", "demo", "--no-create").start().exits(0)
	s.command("worker", "run", "--no-create", "--user", "worker", "--password", secret).start()
	s.Create(file).AwaitSettled(20)
	end, err := s.Store.Output.End(t.Context())
	testkit.Must(t, err)
	testkit.Eventually(t, "the rows are gone, and the marks have moved", func() bool {
		out, err := s.Store.NATS.Stream("JOIN_people_OUT").Info(t.Context())
		return err == nil && out.State.FirstSeq > end && out.State.Msgs == 2
	})
}
