package e2e

import (
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// ask runs a command of worker that is given a server and no join file.
func ask(t *testing.T, fx *testkit.Fixture, code int, args ...string) *process {
	t.Helper()
	return command(t, "worker", append(args, "-s", fx.Server.ClientURL())...).start().exits(code)
}

func TestAJoinIsOperatedByItsName(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, operatePair)
	w := fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1}`)
	fx.Publish("b", `{"id":1}`)
	fx.AwaitSettled(2)
	w.Stop()

	operateAnswers(ask(t, fx, 0, "status", "--join", "pair", "--json"), `"rows":1`)
	operateAnswers(ask(t, fx, 0, "explain", "--join", "pair", "1"), "joined with b")
	if got := ask(t, fx, 0, "tail", "--join", "pair").lines(); len(got) != 1 || !slices.Equal(got, fx.Rows()) {
		t.Errorf("tail printed %q, want the one row of %q", got, fx.Rows())
	}
	ask(t, fx, 0, "resume", "--join", "pair", "--shard", "1").says("shard 1 has no damage")
	ask(t, fx, 2, "resume", "--join", "pair", "--shard", "2").says("has shards 0 to 1")
	ask(t, fx, 1, "status", "--join", "other").says(`join "other" does not exist on this server`)

	operateAnswers(ask(t, fx, 0, "delete", "--join", "pair"), "JOIN_pair_OUT")
	testkit.Must(t, fx.JS.DeleteKeyValue(t.Context(), names.Bucket("pair")))
	operateAnswers(ask(t, fx, 0, "delete", "--join", "pair", "--yes"), "deleted JOIN_pair_IN_1", "deleted JOIN_pair_OUT")
	ask(t, fx, 0, "delete", "--join", "pair", "--yes").says("nothing to delete")
}
