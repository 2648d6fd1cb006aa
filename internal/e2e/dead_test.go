package e2e

import (
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestDeadLettersGoToASubjectWithTheLeastPermissions(t *testing.T) {
	t.Parallel()
	const file = people.JoinFile + "shards: 2\n"
	const toDead = file + "output:\n  dead: hr.rows.{reason}\n"
	s := site{t: t, file: writeFile(t, "people.yaml", toDead), Fixture: testkit.Serve(t, func(o *server.Options) {
		o.Users, o.NoAuthUser = []*server.User{{Username: "admin"}, documented(t, "worker", "Worker", "With output.subject")}, "admin"
	})}
	run := func() *process {
		return s.command("worker", "run", "--no-create", "--user", "worker", "--password", secret).start()
	}
	s.Create(file)
	prints := func(p *process, phrase string) {
		t.Helper()
		if out := p.start().exits(0).stdout.String(); !strings.Contains(out, phrase) {
			t.Errorf("got\n%s\nwant %q", out, phrase)
		}
	}
	prints(command(t, "worker", "check", "-c", s.file), "each dead letter also to hr.rows.{reason}")
	prints(s.command("worker", "plan"), "which is output.dead")
	run().exits(1).says("no stream holds hr.rows.*, which is output.dead")

	hr, err := s.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HR", Subjects: []string{"hr.>"}})
	testkit.Must(t, err)
	worker := run()
	s.Publish("age", `{"age":1}`)
	s.Await("the letter is sent", func(r *status.Report) bool { return r.DeadForwarder != nil && r.DeadForwarder.Sent == 1 })
	prints(s.command("worker", "status"), "hr.rows.{reason}  dead letters  HR")
	if worker.terminate(); strings.Contains(strings.ToLower(worker.stderr.String()), "violation") {
		t.Error("the worker needed more than the documented permissions")
	}
	if _, err := hr.GetLastMsgForSubject(t.Context(), "hr.rows.no_key"); err != nil {
		t.Error(err)
	}
}
