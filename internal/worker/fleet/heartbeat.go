package fleet

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store"
)

// heartbeat writes a member's key, to show that the member is alive. Each round writes the key. If
// a round is slow, as over a slow link, the heartbeat keeps writing meanwhile.
type heartbeat struct {
	store   *store.Store
	key     string
	says    atomic.Pointer[bucket.Member]
	overdue *time.Timer
}

// A round is late once grace has passed since it was due.
const grace = beatTime / 2

func newHeartbeat(s *store.Store, session string) *heartbeat {
	h := &heartbeat{store: s, key: names.MemberKey(session), overdue: time.NewTimer(grace)}
	h.overdue.Stop()
	return h
}

// announce changes what the member says of itself, and returns the key's revision. The next round is due
// within period.
func (h *heartbeat) announce(ctx context.Context, m bucket.Member, period time.Duration) (revision uint64, _ error) {
	h.says.Store(&m)
	return h.beat(ctx, period)
}

func (h *heartbeat) beat(ctx context.Context, period time.Duration) (revision uint64, _ error) {
	h.overdue.Reset(period + grace)
	if !h.store.NATS.Connected() {
		return 0, nats.ErrDisconnected
	}
	data, err := json.Marshal(h.says.Load())
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	return h.store.Bucket.PutKey(ctx, h.key, data)
}

// keepUp sends a heartbeat in the background whenever a round is late in sending its own. When stop
// returns, no such heartbeat is under way.
func (h *heartbeat) keepUp(ctx context.Context) (stop func()) {
	var beats sync.WaitGroup
	stopped := make(chan struct{})
	beats.Go(func() {
		for {
			select {
			case <-h.overdue.C:
				beats.Go(func() { _, _ = h.beat(ctx, beatTime) }) // the round reports what fails
			case <-stopped:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopped)
		beats.Wait()
	})
}
