package commit_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// flaky is a real output stream at which every fifth batch goes wrong.
type flaky struct {
	*output.Stream
	batches atomic.Int64
}

func (f *flaky) Commit(ctx context.Context, messages []*nats.Msg, claims []output.Claim) (uint64, error) {
	if len(messages) > 1 {
		if n := int(f.batches.Add(1)); n%5 == 0 {
			faults := []fault{lostRequest, lostReply, tornAfter(2 + n%(len(messages)-1))}
			return 0, faults[n%len(faults)](ctx, f.Stream, messages, claims)
		}
	}
	return f.Stream.Commit(ctx, messages, claims)
}

func TestBatchesThatFailAmongOthersInFlightAreStoredOnce(t *testing.T) {
	t.Parallel()
	const shards, parts = 6, 30
	fx := testkit.New(t, fmt.Sprintf("name: j\nshards: %d\nkey: k\nsources: {a: , b: }", shards))
	b := &bench{Fixture: fx, t: t, committer: commit.New(commit.Config{
		Output: &flaky{Stream: fx.Store.Output}, Join: "j", MaxBytes: 60, Logger: slog.New(slog.DiscardHandler),
	})}
	b.run()
	var owners [shards]*owner
	for shard := range owners {
		owners[shard] = b.claim(shard, "x")
	}
	var want [shards][]string
	random := rand.New(rand.NewPCG(1, 0))
	for part := range parts {
		for shard, o := range owners {
			rows := make([]string, random.IntN(5))
			for i := range rows {
				rows[i] = fmt.Sprintf("%d-%d-%d", shard, part, i)
			}
			want[shard] = append(want[shard], rows...)
			o.submit(rows...)
		}
	}
	for shard, o := range owners {
		testkit.Must(t, b.await(o))
		var got []string
		for _, e := range b.Output(names.Out("j", shard)) {
			got = append(got, string(e.Data))
		}
		if !slices.Equal(got, want[shard]) {
			t.Errorf("shard %d has stored %v, want %v", shard, got, want[shard])
		}
	}
}
