package worker

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

// callbackPatience is how long a call of OnTimeout may take before its shard counts as
// blocked, and before a handover stops waiting for it.
const callbackPatience = 10 * time.Second

// timeoutCaller makes one shard's calls of OnTimeout. That is the user's code and may never
// return, so each call runs on a goroutine of its own, which the shard can leave behind.
type timeoutCaller struct {
	onTimeout func(shard.Timeout)
	// turn is a lock that is held during a call, so that the calls of the shard's next owner in this process
	// wait for the call to end.
	turn chan struct{}
	// began is nil unless a call is under way.
	began atomic.Pointer[time.Time]
}

func newTimeoutCaller(onTimeout func(shard.Timeout)) *timeoutCaller {
	return &timeoutCaller{onTimeout: onTimeout, turn: make(chan struct{}, 1)}
}

// stuck returns a message if a call of OnTimeout has lasted for callbackPatience or longer, and otherwise "".
func (c *timeoutCaller) stuck() string {
	if began := c.began.Load(); began != nil && time.Since(*began) >= callbackPatience {
		return fmt.Sprintf("a call of OnTimeout has not returned for %s", time.Since(*began).Truncate(time.Second))
	}
	return ""
}

// bind returns the OnTimeout callback for one ownership of the shard, or nil if the user gave none. If the
// user's function is stuck after stop is closed, the callback calls cutOff, which must end ctx.
func (c *timeoutCaller) bind(ctx context.Context, stop <-chan struct{}, cutOff func()) func(shard.Timeout) {
	if c.onTimeout == nil {
		return nil
	}
	// await returns true once it holds the turn.
	await := func() bool {
		var overdue <-chan time.Time
		for stopping := stop; ctx.Err() == nil; {
			select {
			case c.turn <- struct{}{}:
				return true
			case <-stopping:
				stopping, overdue = nil, time.After(c.patienceLeft())
			case <-overdue:
				cutOff()
			case <-ctx.Done():
			}
		}
		return false
	}
	return func(t shard.Timeout) {
		if !await() {
			return
		}
		c.began.Store(new(time.Now()))
		go func() {
			c.onTimeout(t)
			c.began.Store(nil)
			<-c.turn
		}()
		if await() {
			<-c.turn
		}
	}
}

func (c *timeoutCaller) patienceLeft() time.Duration {
	if began := c.began.Load(); began != nil {
		return callbackPatience - time.Since(*began)
	}
	return callbackPatience
}
