package growth_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/ops/plan"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func explained(t *testing.T, fx *testkit.Fixture, id int) string {
	t.Helper()
	s, err := fx.Store.Latest(t.Context())
	testkit.Must(t, err)
	lines, err := explain.Keys(t.Context(), s, []explain.Key{{fmt.Sprint(id)}}, explain.Options{Limit: 20, Progress: io.Discard})
	testkit.Must(t, err)
	return strings.Join(lines, "\n")
}

// TestExplainAndPlanSeeEveryLog follows keys of each shard through two growths. Each key has a row from
// before the first, a row that spans both, and a record that waits.
func TestExplainAndPlanSeeEveryLog(t *testing.T) {
	bothWays(t, func(t *testing.T, file string) {
		const keys = 10
		fx, w := started(t, file)
		for _, source := range []string{"a", "b", "a"} {
			fx.Publish(source, records(0, keys, "")...)
		}
		fx.AwaitIn(3 * keys)
		w.Stop()
		begin(t, fx, 4)
		for id := range keys {
			says(t, explained(t, fx, id), fmt.Sprintf("shard %d: 3 records", names.Shard(2, fmt.Sprint(id))), "waiting for b")
		}

		fx.Work(worker.Options{})
		awaitGrowth(t, fx, 4)
		grow(t, fx, 8)
		publishBy(t, fx, 2, "b", records(0, keys, "")...)
		publishBy(t, fx, 4, "a", records(0, keys, "")...)
		fx.AwaitIn(5 * keys)
		for id := range keys {
			story := explained(t, fx, id)
			says(t, story, fmt.Sprintf("shard %d: 5 records", names.Shard(8, fmt.Sprint(id))), "waiting for b")
			if strings.Count(story, "\n  joined with ") != 4 || strings.Contains(story, "probably") || strings.Contains(story, "trimmed") {
				t.Errorf("the story is\n%s", story)
			}
		}

		p, err := plan.Make(t.Context(), fx.JS, fx.Spec, plan.Options{Replay: true, Progress: io.Discard})
		if testkit.Must(t, err); p.Records != 5*keys || p.RowsAfter != 2*keys || p.Trimmed {
			t.Errorf("the replay is %+v", p.Replay)
		}
	})
}
