package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const pair = "name: j\nkey: id\nsources: {a: {}, b: {}}\nshards: 2\n"

func TestPlanNamesEachDifferenceAndWhatMakesIt(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pair)
	w := fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1}`, `{"id":2}`)
	fx.Publish("b", `{"id":1}`)
	fx.AwaitIn(3)
	w.Stop()

	for file, want := range map[string]string{
		pair: "",
		pair + "select: [id]\nmax_waiting: 1MB\nretries: 7": "select: none -> [id] by rollout; retries: 2 -> 7 by rollout; max_waiting: none -> 1 MB by rollout",
		pair + "output: {subject: nowhere}":                 "output.pack: 1 -> none by rollout; output.subject: none -> nowhere by nothing",
		pair + "keep: 1ms":                                  "keep: 24h -> 1ms by rollout deletes 3",
		pair + "output: {max_age: 7s}":                      "output.max_age: 7d -> 7s by apply",
		pair + "output: {max_age: 9d}\nmax_bytes: 2GB":      "max_bytes: none -> 2 GB by run; output.max_age: 7d -> 9d by run",
		"name: j\nsources: {a: {key: id, optional: true}, b: {key: ref}}\nshards: 3": "shards: 2 -> 3 by nothing; sources.b.key: [id] -> [ref] by nothing; " +
			"sources.a.optional: false -> true by rollout",
	} {
		p, err := plan.Make(t.Context(), fx.JS, testkit.Spec(t, file), plan.Options{})
		testkit.Must(t, err)
		var changes []string
		for _, c := range p.Changes {
			changes = append(changes, strings.TrimSuffix(fmt.Sprint(c, " by ", c.By, " deletes ", c.MessagesDeleted), " deletes 0"))
		}
		if got := strings.Join(changes, "; "); got != want || p.Refused != strings.Contains(want, "nothing") {
			t.Errorf("for\n%s\ngot  %s (refused: %t)\nwant %s", file, got, p.Refused, want)
		}
	}
}

func TestPlanOfANewJoinCreatesNothing(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	p, err := plan.Make(t.Context(), fx.JS, testkit.Spec(t, pair), plan.Options{})
	testkit.Must(t, err)
	account, err := fx.JS.AccountInfo(t.Context())
	testkit.Must(t, err)
	if p.Exists || account.Streams > 0 {
		t.Errorf("got %q and %d streams", p.Lines(), account.Streams)
	}
}
