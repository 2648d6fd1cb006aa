package replay_test

import (
	"testing"

	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spill"
)

// Otherwise an idle shard would hold memory that no budget knows of, and a busy one would take its
// whole snapshot for one large key, and not spill until that had doubled.
func TestTheBudgetCountsARestoredShardBeforeAnyInput(t *testing.T) {
	t.Parallel()
	shard, m := committedShard(t)
	shard.Resources = spill.NewResources(spill.Limits{Dir: t.TempDir()})
	player, _, err := shard.Restore(t.Context(), m.mark, replay.Hooks{})
	must(t, err)
	defer player.Close()
	if got, want := shard.Resources.Budget.Used(), player.Operator.HotSize(); got != want || want == 0 {
		t.Errorf("the budget counts %d bytes, and the shard has %d", got, want)
	}
}
