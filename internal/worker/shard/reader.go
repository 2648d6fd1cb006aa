package shard

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/store"
)

const (
	patrolPeriod = 2 * time.Second
	// A consumer is set back at most this far for the sake of acks and naks.
	reachMessages, reachBytes = 20_000, 16 << 20
)

// logReader is the owner's hold on the durable consumer. Deliveries are only a
// fast way to read the log: any may be lost, repeated or go to a stale owner.
type logReader struct {
	storage     Storage
	deliveries  <-chan store.Delivery // nil while it has no hold
	stopPulling func()

	heard   bool // a delivery has come since the last patrol
	overdue bool // the last patrol found entries that had not been delivered
	audited bool // the consumer's un-acked count has been checked since the last delivery
}

// reach returns the earliest entry that the consumer may be set back to.
func reach(log store.Bounds, next uint64) uint64 {
	back := uint64(reachMessages)
	if log.Bytes > reachBytes {
		back = min(back, (log.Last+1-log.First)*reachBytes/log.Bytes)
	}
	return max(log.First, next-min(next, back))
}

func (r *logReader) follow(ctx context.Context, from uint64) (err error) {
	r.heard, r.overdue = false, false
	r.deliveries, r.stopPulling, err = r.storage.Follow(ctx, from)
	return err
}

func (r *logReader) unfollow() {
	if r.stopPulling != nil {
		r.stopPulling()
	}
	r.deliveries, r.stopPulling = nil, nil
}

func (r *logReader) delivered() { r.heard, r.audited = true, false }

// stalled is a patrol's look at the deliveries, given whether the log has unread
// entries. It reports whether the consumer must be reset, and whether it is quiet.
func (r *logReader) stalled(unread bool) (stalled, quiet bool) {
	quiet, suspected := !r.heard && len(r.deliveries) == 0, r.overdue
	r.heard, r.overdue = false, quiet && unread
	return r.deliveries == nil || suspected && r.overdue, quiet
}

// acksLost reports whether the consumer waits for more acks than are owed. It asks
// once in each quiet spell.
func (r *logReader) acksLost(ctx context.Context, owed int) bool {
	if r.audited || r.overdue {
		return false
	}
	unacked, err := r.storage.Unacked(ctx)
	r.audited = !store.IsTransient(err)
	return r.audited && (err != nil || unacked > owed)
}

// untilPatrol spaces out the patrols of a quiet shard that is one of very many.
func (r *logReader) untilPatrol(shards int) time.Duration {
	switch {
	case r.overdue || r.deliveries == nil:
		return patrolPeriod / 4
	case r.audited:
		return store.IdlePeriod(patrolPeriod, shards)
	}
	return patrolPeriod
}
