package shard

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/natsx"
)

const (
	checkPeriod = 2 * time.Second
	// A consumer is set back at most this far for the sake of acks and naks.
	reachMessages, reachBytes = 20_000, 16 << 20
)

// logReader gets the log's entries from the shard's durable consumer. Deliveries are only a
// fast way to read the log: any may be lost, repeated or go to a stale owner.
type logReader struct {
	storage     Storage
	deliveries  <-chan natsx.Delivery // nil while it is not following the consumer
	stopPulling func()

	heard       bool // a delivery has come since the last check
	overdue     bool // the last check found entries that had not been delivered
	acksChecked bool // the consumer's un-acked count has been checked since the last delivery

	busyAt time.Time // when the consumer was last reset, or a check last found that a delivery had come
}

// reach returns the earliest entry that the consumer may be set back to.
func reach(log natsx.Bounds, next uint64) uint64 {
	back := uint64(reachMessages)
	if log.Bytes > reachBytes {
		back = min(back, (log.Last+1-log.First)*reachBytes/log.Bytes)
	}
	return max(log.First, next-min(next, back))
}

func (r *logReader) follow(ctx context.Context, from uint64) (err error) {
	r.heard, r.overdue, r.busyAt = false, false, time.Now()
	r.deliveries, r.stopPulling, err = r.storage.Follow(ctx, from)
	return err
}

func (r *logReader) unfollow() {
	if r.stopPulling != nil {
		r.stopPulling()
	}
	r.deliveries, r.stopPulling = nil, nil
}

func (r *logReader) delivered() { r.heard, r.acksChecked = true, false }

// stalled is called at each periodic check of the log, and unread says whether the log has unread entries. The
// result stalled means that the consumer must be reset: it is not being followed, or two checks in a row found
// unread entries and no delivery. quiet means that nothing was delivered since the last check.
func (r *logReader) stalled(unread bool) (stalled, quiet bool) {
	quiet, suspected := !r.heard && len(r.deliveries) == 0, r.overdue
	r.heard, r.overdue = false, quiet && unread
	if !quiet {
		r.busyAt = time.Now()
	}
	return r.deliveries == nil || suspected && r.overdue, quiet
}

// idle reports whether nothing has been delivered for [natsx.IdleTime], and the checks have found nothing wrong.
// By then, any pull that an earlier owner left open has expired, and can take no entry.
func (r *logReader) idle() bool {
	return r.deliveries != nil && r.acksChecked && !r.overdue && time.Since(r.busyAt) >= natsx.IdleTime
}

// acksLost reports whether the consumer waits for more acks than are owed. It asks
// the server at most once between two deliveries.
func (r *logReader) acksLost(ctx context.Context, owed int) bool {
	if r.acksChecked || r.overdue {
		return false
	}
	unacked, err := r.storage.Unacked(ctx)
	r.acksChecked = !natsx.IsTransient(err)
	return r.acksChecked && (err != nil || unacked > owed)
}

// untilCheck returns the time until the next check of the log. The time is shorter if deliveries seem to have
// stopped, and longer for a quiet shard in a join with very many shards.
func (r *logReader) untilCheck(shards int) time.Duration {
	switch {
	case r.overdue || r.deliveries == nil:
		return checkPeriod / 4
	case r.acksChecked:
		return natsx.UntilPoll(natsx.IdlePeriod(checkPeriod, shards))
	}
	return checkPeriod
}
