package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestMistypedAgeIsPlannedAndLeftToApply(t *testing.T) {
	t.Parallel()
	const file = people.JoinFile + "shards: 2\n"
	fx := testkit.Serve(t, func(o *server.Options) {
		o.NoAuthUser, o.Users = "admin", []*server.User{
			{Username: "admin"}, documented(t, "plan", "To plan"), documented(t, "apply", "To plan", "To apply"),
		}
	}).Create(file)
	right, typo := site{fx, t, writeFile(t, "people.yaml", file)}, site{fx, t, writeFile(t, "people.yaml", file+"output: {max_age: 7s}")}
	as := func(command string, args ...string) *process {
		p := typo.command("worker", command, append(args, "--user", command, "--password", secret)...).start().exits(0)
		if strings.Contains(strings.ToLower(p.stderr.String()), "violation") {
			t.Errorf("%s needed more than the documented permissions", command)
		}
		return p
	}
	hasAge := func(want time.Duration) {
		t.Helper()
		if info, err := fx.Store.NATS.Stream("JOIN_people_OUT").Info(t.Context()); err != nil || output.AgeLimit(&info.Config) != want {
			t.Errorf("max_age is not %s: %v", want, err)
		}
	}
	right.command("worker", "run").start()
	right.command("feeder", "demo").start().exits(0)
	fx.AwaitSettled(20)

	wrong := typo.command("worker", "run").start()
	testkit.Eventually(t, "the worker has started", func() bool { return strings.Contains(wrong.stderr.String(), "worker started") })
	wrong.says("would delete rows or dead letters", "worker apply").terminate()
	operateAnswers(as("plan"), "output.max_age: 7d -> 7s", "only worker apply --yes")
	operateAnswers(as("plan", "--replay", "--json"), `"rows_before":10`, `"rows_gained":0,"rows_lost":0,"rows_changed":0`)
	operateAnswers(as("apply"), "7d -> 7s would delete", "nothing was changed")
	hasAge(7 * 24 * time.Hour)
	operateAnswers(as("apply", "--yes"), "changed output.max_age")
	hasAge(7 * time.Second)
}
