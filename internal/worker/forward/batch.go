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
	"github.com/jetjoin/jetjoin/internal/spec"
)

// sendBatch forwards the rows in a message of the output stream and in the messages that are ready
// after it, up to the batch's limits. If reading fails, it forwards what it has before it returns that error.
func (a *attempt) sendBatch(ctx context.Context, e *shardlog.Entry, r *reader) (unread error) {
	if err := a.checkTarget(ctx); err != nil {
		return err
	}
	var entries []*shardlog.Entry
	var unsent []*outgoing
	sent := a.progress.Sent
	for count, size := 0, 0; e != nil; e, unread = r.poll() {
		entries, size, count = append(entries, e), size+len(e.Data), count+1
		if shard, isMark := a.shardOf(e); shard >= 0 && !isMark {
			messages := a.outgoingOf(e, shard)
			unsent, count = append(unsent, a.dropSettled(messages)...), count+len(messages)-1
		}
		if len(unsent) >= a.batchLimit || count >= maxBatch || size >= maxBatchBytes {
			break
		}
	}
	unsent, err := a.dropRemade(ctx, unsent)
	if err == nil {
		unsent, err = a.dropSuperseded(ctx, unsent)
	}
	if err == nil && a.KeepsLatest() {
		if err := a.Latest.turn.Acquire(ctx, 1); err != nil {
			return err
		}
		defer a.Latest.turn.Release(1)
		unsent, err = a.dropOutdated(ctx, unsent)
	}
	if err != nil {
		return targetError{fmt.Errorf("looking for rows that were sent before: %w", err)}
	}
	for _, round := range rounds(unsent) {
		if err := a.sendWithinLimit(ctx, round); err != nil {
			return err
		}
	}
	for _, e := range entries {
		a.progress.pass(e)
		if shard, isMark := a.shardOf(e); isMark {
			if m, err := mark.Decode(e.Data); err == nil { // or else the shard's owner reports it
				a.passMark(shard, e.Seq, m)
			}
		}
	}
	if a.release(); a.progress.Sent > sent {
		a.progress.Blocked = ""
	}
	return unread
}

// passMark takes a shard's mark, once all rows before its sequence are settled.
func (a *attempt) passMark(shard int, seq uint64, m *mark.Mark) {
	a.noticeResume(shard, seq, a.Lane.Counted(m), a.progress.Shards[shard].Marked, m.Progress)
	a.progress.audit(shard, seq, m)
	a.endRemake(shard, m.Progress)
}

func (a *attempt) shardOf(e *shardlog.Entry) (shard int, isMark bool) {
	if shard, isMark = names.ReadOutput(a.Spec.Name, e.Subject); shard >= spec.TopologyOf(a.Spec).Count() {
		return -1, false
	}
	return shard, isMark
}

// dropSettled settles the messages that need no sending, and returns the others.
func (a *attempt) dropSettled(messages []*outgoing) []*outgoing {
	return slices.DeleteFunc(messages, func(o *outgoing) bool {
		switch {
		case a.progress.isSettled(o.Place):
		case o.unsendable != nil:
			a.progress.refuse(o, o.unsendable)
		case slices.ContainsFunc(a.evidence, func(v evidence) bool { return v.proves(o) }):
			a.progress.sent(o)
		default:
			return false
		}
		return true
	})
}

// sendWithinLimit sends a round. After a failure the limit is low, and a pack may have more rows than that. So
// the round is then sent in pieces, and each piece that the target takes doubles the limit.
func (a *attempt) sendWithinLimit(ctx context.Context, round []*outgoing) error {
	for ; a.batchLimit < maxBatch && len(round) > 0; a.batchLimit = min(2*a.batchLimit, maxBatch) {
		piece := round[:min(a.batchLimit, len(round))]
		if err := a.send(ctx, piece); err != nil {
			return err
		}
		round = round[len(piece):]
	}
	if len(round) == 0 {
		return nil
	}
	return a.send(ctx, round)
}

func (a *attempt) send(ctx context.Context, round []*outgoing) error {
	p := a.progress
	select {
	case <-a.stop:
		return errStopped
	default:
	}
	if time.Since(p.confirmed) > commitPeriod {
		if err := p.commit(ctx); err != nil {
			return err
		}
	}
	msgs := make([]*nats.Msg, len(round))
	for i, o := range round {
		msgs[i] = o.msg
	}
	var failure error
	var removals []*outgoing
	refused := p.Refused
	for i, receipt := range a.Target.Send(ctx, msgs, p.confirmed.Add(trustTime)) {
		switch o := round[i]; {
		case receipt.Err == nil && o.tooLarge != nil:
			p.refuse(o, o.tooLarge)
			a.reach(receipt)
		case receipt.Err == nil:
			p.sent(o)
			a.reach(receipt)
		case errors.Is(receipt.Err, natsx.ErrTooLarge) && a.replaceByRemoval(o, receipt.Err):
			removals = append(removals, o)
		case errors.Is(receipt.Err, natsx.ErrTooLarge):
			p.refuse(o, receipt.Err)
		case failure == nil:
			// A row's own subject has its values, which must not reach the status or the log.
			failure = targetError{fmt.Errorf("sending a %s to %s: %w", a.Lane.Noun(), p.Subject, receipt.Err)}
		}
	}
	if failure == nil && p.Refused > refused { // store the refusal now, or a later row of its key would look like proof that the refused row was sent
		failure = p.commit(ctx)
	}
	if failure == nil && len(removals) > 0 {
		return a.send(ctx, removals)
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
