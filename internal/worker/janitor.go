package worker

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/snapshots"
	"github.com/jetjoin/jetjoin/internal/worker/router"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

const (
	janitorPeriod = 500 * time.Millisecond
	// reserveMargin is held besides room for a snapshot: for a mark, and because a
	// server lets the last message go over its limit.
	reserveMargin = 256 << 10
	// The reserve is measured this often, in case another worker has spent it.
	reserveCheck = time.Minute
)

// janitor keeps a join from filling its storage for good. It trims the output stream. It
// also holds a reserve of room, and spends it on trimming the logs when the storage is full.
//
// Every worker runs a janitor. It works without a lease, because no lease can be stored while the storage is
// full.
type janitor struct {
	store     *store.Store
	resources *spill.Resources
	reserve   *snapshots.Reserve
	logger    *slog.Logger

	// The most that one of this worker's shards has held, and its largest message.
	held, message atomic.Int64

	filled   int64 // what the reserve was last made up to
	filledAt time.Time
}

// note records a shard's size and its largest message, which decide how large the reserve must be.
func (j *janitor) note(held int64, message int) {
	raise(&j.held, held)
	raise(&j.message, int64(message))
}

func raise(most *atomic.Int64, to int64) {
	for was := most.Load(); to > was; was = most.Load() {
		most.CompareAndSwap(was, to)
	}
}

func (j *janitor) run(ctx context.Context) {
	var expiring sync.WaitGroup
	defer expiring.Wait()
	expiring.Go(func() { expireOutput(ctx, j.store.Output.Trimmer(), j.logger) })
	for pause := time.Duration(0); ; {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		pause = natsx.UntilPoll(janitorPeriod)
		if j.store.NATS.StorageFull() {
			start := time.Now()
			j.freeRoom(ctx)
			j.store.NATS.StorageFull() // reset the flag, which freeRoom's own failed writes have set
			pause = max(janitorPeriod, 4*time.Since(start))
		} else if j.store.NATS.Connected() {
			j.fill(ctx)
		}
	}
}

func (j *janitor) margin() int64 { return reserveMargin + 2*j.message.Load() }

func (j *janitor) fill(ctx context.Context) {
	need := j.held.Load() + j.margin()
	if need <= j.filled && time.Since(j.filledAt) < reserveCheck {
		return
	}
	need += j.held.Load() / 4 // so that a growing state does not call for more each time
	err := j.reserve.Fill(ctx, need)
	if err != nil && ctx.Err() == nil && !natsx.IsTransient(err) {
		j.logger.Warn("cannot hold room in reserve, so a full store may need room made by hand", "bytes", need, "error", err)
	}
	if !natsx.IsTransient(err) {
		j.filled, j.filledAt = need, time.Now()
	}
}

func (j *janitor) freeRoom(ctx context.Context) {
	release := func(bytes, floor int64) bool {
		released, err := j.reserve.Release(ctx, bytes, floor)
		j.filled = 0
		return released && err == nil
	}
	freed, stale := false, false
	if j.store.Spec.Routed() {
		var err error
		if freed, stale, err = router.Rescue(ctx, router.In(j.store, j.logger)); err != nil && ctx.Err() == nil {
			j.logger.Warn("the storage is full, and a source's stream cannot be trimmed", "error", err)
		}
	}
	for number := range j.store.Topology().Count() {
		one := shard.Shard{Spec: j.store.Spec, Number: number, Storage: walked{j.store.Shard(number)}, Resources: j.resources}
		log, trimmed, err := one.Rescue(ctx, j.store.Output, func(bytes int64) bool { return release(bytes, 0) })
		if err != nil && ctx.Err() == nil && !errors.Is(err, natsx.ErrConflict) {
			j.logger.Warn("the storage is full, and a log cannot be trimmed", "shard", number, "error", err)
		}
		if trimmed {
			j.fill(ctx) // before the producers take the room
		}
		freed = freed || trimmed
		stale = stale || log.HasOlder(j.store.Spec.Keep)
	}
	switch {
	case freed:
		j.logger.Info("the storage was full, and input was trimmed to make room")
	case stale && release(j.margin(), j.held.Load()+j.margin()/2):
		// Old input cannot be trimmed until it is processed. The room just released lets a shard commit some
		// of it, which gives the next round something to trim.
	default:
		j.logger.Warn("the storage is full, and the join has no settled input older than keep to delete: it goes on when there is room")
	}
}

// walked is a shard whose Scan uses Walk, which needs only the permissions that every worker has.
type walked struct{ *store.Shard }

func (w walked) Scan(ctx context.Context, from, to uint64) iter.Seq2[*shardlog.Entry, error] {
	return w.Walk(ctx, from, to)
}
