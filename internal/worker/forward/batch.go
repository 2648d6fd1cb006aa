package forward

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// sendBatch settles a message and a bounded run of those that are ready after it.
func (a *attempt) sendBatch(ctx context.Context, e *shardlog.Entry, r *reader) (unread error) {
	if err := a.checkTarget(ctx); err != nil {
		return err
	}
	var entries []*shardlog.Entry
	var unsent []*parcel
	sent := a.ledger.Sent
	for count, size := 0, 0; e != nil; e, unread = r.poll() {
		entries, size, count = append(entries, e), size+len(e.Data), count+1
		if shard, isMark := a.shardOf(e); shard >= 0 && !isMark {
			parcels := a.parcels(e, shard)
			unsent, count = append(unsent, a.sift(parcels)...), count+len(parcels)-1
		}
		if len(unsent) >= a.room || count >= maxBatch || size >= maxBatchBytes {
			break
		}
	}
	unsent, err := a.siftRemade(ctx, unsent)
	if err == nil {
		unsent, err = a.siftOutdated(ctx, unsent)
	}
	if err != nil {
		return targetError{fmt.Errorf("looking for rows that were sent before: %w", err)}
	}
	for _, wave := range waves(unsent) {
		if err := a.send(ctx, wave); err != nil {
			return err
		}
	}
	for _, e := range entries {
		a.ledger.pass(e)
		if shard, isMark := a.shardOf(e); isMark {
			a.passMark(shard, e)
		}
	}
	if a.release(); a.ledger.Sent > sent {
		a.room, a.ledger.Blocked = min(2*a.room, maxBatch), ""
	}
	return unread
}

func (a *attempt) passMark(shard int, e *shardlog.Entry) {
	m, err := mark.Decode(e.Data)
	if err != nil {
		return // the shard's owner reports it
	}
	a.noticeResume(shard, e.Seq, m.Counts.StoredRows(), a.ledger.Shards[shard].Marked, m.Progress)
	a.ledger.audit(shard, e.Seq, m)
	a.endRemake(shard, m.Progress)
}

func (a *attempt) shardOf(e *shardlog.Entry) (shard int, isMark bool) {
	if shard, isMark = names.ReadOutput(a.Spec.Name, e.Subject); shard >= a.Spec.Shards {
		return -1, false
	}
	return shard, isMark
}

// sift settles the parcels that need no sending, and returns the others.
func (a *attempt) sift(parcels []*parcel) []*parcel {
	return slices.DeleteFunc(parcels, func(p *parcel) bool {
		switch {
		case a.ledger.isSettled(p.Place):
		case p.unsendable != nil:
			a.ledger.refuse(p, p.unsendable)
		case slices.ContainsFunc(a.evidence, func(v evidence) bool { return v.proves(p) }):
			a.ledger.sent(p)
		default:
			return false
		}
		return true
	})
}

func (a *attempt) send(ctx context.Context, wave []*parcel) error {
	l := a.ledger
	select {
	case <-a.stop:
		return errStopped
	default:
	}
	if time.Since(l.confirmed) > commitPeriod {
		if err := l.commit(ctx); err != nil {
			return err
		}
	}
	messages := make([]*nats.Msg, len(wave))
	for i, p := range wave {
		messages[i] = p.msg
	}
	var failure error
	refused := l.Refused
	for i, receipt := range a.Target.Send(ctx, messages, l.confirmed.Add(trustTime)) {
		switch p := wave[i]; {
		case receipt.Err == nil:
			l.sent(p)
			a.reach(receipt)
		case errors.Is(receipt.Err, natsx.ErrTooLarge):
			l.refuse(p, receipt.Err)
		case failure == nil:
			// A row's own subject has its values, which must not reach the status or the log.
			failure = targetError{fmt.Errorf("sending a row to %s: %w", a.Spec.Output.Subject, receipt.Err)}
		}
	}
	if failure == nil && l.Refused > refused { // or a later row of its lane would pass for proof that it was sent
		return l.commit(ctx)
	}
	return failure
}

func (a *attempt) reach(receipt natsx.Receipt) {
	a.moved = true
	for i := range a.streams {
		if end := &a.streams[i]; end.Stream == receipt.Stream {
			end.Seq = max(end.Seq, receipt.Seq)
		}
	}
}
