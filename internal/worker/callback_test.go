package worker

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

func TestHandoverWaitsForSlowCallsButNotForAStuckOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var returned []int
		caller := newTimeoutCaller(func(timeout shard.Timeout) {
			time.Sleep(time.Duration(timeout.Shard) * time.Second)
			returned = append(returned, timeout.Shard)
		})
		start, stop := time.Now(), make(chan struct{})
		ctx, cutOff := context.WithCancel(t.Context())
		close(stop)
		call := caller.bind(ctx, stop, cutOff)
		for _, seconds := range []int{3, 60, 1} {
			call(shard.Timeout{Shard: seconds})
		}
		if took := time.Since(start); took != 3*time.Second+callbackPatience || ctx.Err() == nil || caller.stuck() == "" {
			t.Errorf("the calls took %s, the owner has ended with %v, and the shard is stuck by %q", took, ctx.Err(), caller.stuck())
		}

		caller.bind(t.Context(), nil, nil)(shard.Timeout{Shard: 2})
		if want := []int{3, 60, 2}; !slices.Equal(returned, want) || caller.stuck() != "" {
			t.Errorf("the calls returned in the order %v, want %v; the shard is stuck by %q", returned, want, caller.stuck())
		}
	})
}
