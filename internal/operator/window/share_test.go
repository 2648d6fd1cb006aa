package window_test

import (
	"slices"
	"testing"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spill/spilltest"
)

func TestTheSharesOfAShardGiveItsOutcomes(t *testing.T) {
	t.Parallel()
	const shares, dividedAt = 3, 40
	for seed, shape := range shapes {
		// play returns what happens from the division on, and how many windows were open then.
		play := func(store cold.Store, shard, shards int) (_ []string, open int) {
			s := start(t, store, everyPart+shape)
			for i, step := range history(uint64(seed), 12) {
				if i == dividedAt {
					if s.take(); shards > 1 {
						_, err := s.KeepShare(shard, shards)
						must(t, err)
						s.restart()
					}
					open = s.Stats().Windows.Open
				}
				if s.wait(step.pause); i < dividedAt || record.ShardOfKey(shards, []byte(step.key)) == shard {
					s.add(step.source, step.data)
				}
			}
			if s.End(); s.Stats().Windows.Open != 0 {
				t.Errorf("%s: share %d ends with the windows %+v", shape, shard, s.Stats().Windows)
			}
			must(t, s.store.Err())
			return s.take(), open
		}
		want, open := play(cold.None, 0, 1)
		var got []string
		for shard, store := range [shares]cold.Store{spilltest.Random(t, uint64(seed)), spilltest.Tiny(t), cold.None} {
			outcomes, own := play(store, shard, shares)
			got, open = append(got, outcomes...), open-own
		}
		slices.Sort(want)
		if slices.Sort(got); !slices.Equal(got, want) || open != 0 {
			t.Errorf("%s: the shares lack %d open windows, and gave\n%q\nwant\n%q", shape, open, got, want)
		}
	}
}
