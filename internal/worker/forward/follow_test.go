package forward

import (
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/names"
)

func TestFirstPacksOfAChildFollowItsAncestors(t *testing.T) {
	t.Parallel()
	topology := names.NewTopology("j", 8).After([]names.Growth{{From: 2, To: 4}, {From: 4, To: 8}})
	a := attempt{Config: Config{Topology: topology}, progress: &progress{Progress: forwarding.Progress{Next: 1, Shards: make([]forwarding.Tally, 8)}}}
	a.progress.Shards[5].Rows = 1 // so its parent's rows of its keys are settled
	var packs []*outgoing
	for seq, shard := range []int{1, 1, 0, 7, 5, 2} {
		pack := parcelAt(seq, "s", "")
		pack.Shard, pack.inTurn, pack.follows = shard, true, a.mustFollow(shard)
		packs = append(packs, pack)
	}
	got := make([]int, len(packs))
	for n, round := range rounds(packs) {
		for _, pack := range round {
			got[pack.Seq] = n
		}
	}
	if want := []int{0, 1, 0, 2, 0, 1}; !slices.Equal(got, want) {
		t.Errorf("the packs go in the rounds %v, want %v", got, want)
	}
}
