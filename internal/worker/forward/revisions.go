package forward

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
)

// This file is the counterpart of remake.go for a join whose rows take the place of earlier rows.
//
// A restored view makes each key's history since the backup again, and not always in the same steps. Sending
// the steps that the target lacks would leave the key at an older row. So while rows are being made again, a
// row is sent only if the target's last row for its key is older and differs from it.

// mostRevisions bounds the memory for the target's last revisions, to about 100 MB a lane. The rows of further keys
// are all sent again, in order, so those keys go back for a while and end with the right row.
const mostRevisions = 1 << 20

// lastRevisions is what the target has of each key that has had a row since the backup.
type lastRevisions struct {
	last map[uint64]forwarding.Revision
	// unconfirmed has the Join-Key of a view's rows that may be outdated: see [attempt.askForUnconfirmed].
	unconfirmed map[uint64]string
}

// put notes a key's last revision, and reports whether there was room for it.
func (l *lastRevisions) put(r forwarding.Revision) bool {
	if _, has := l.last[r.Of]; !has && len(l.last) >= mostRevisions {
		return false
	}
	l.last[r.Of] = r
	delete(l.unconfirmed, r.Of)
	return true
}

// offer reports whether the target has use for a revision that the join has made, and if so takes it as sent.
func (l *lastRevisions) offer(r forwarding.Revision) bool {
	last, has := l.last[r.Of]
	if !has || r.AsOf >= last.AsOf {
		l.put(r)
	}
	return !has || !last.Outdates(r)
}

// needRevisions reads a.revisions from the target, unless that has been done.
func (a *attempt) needRevisions(ctx context.Context) error {
	if a.revisions != nil {
		return nil
	}
	found, remake := &lastRevisions{map[uint64]forwarding.Revision{}, map[uint64]string{}}, a.progress.Remake
	for _, target := range remake.Targets {
		for e, err := range a.Target.Stored(ctx, target, remake.Since) {
			if err != nil {
				return err
			}
			label, ours := a.labelOf(e)
			if !ours || label.Began != a.progress.Began || !a.Lane.Has(label.Shard) {
				continue
			}
			header := nats.Header(e.Header)
			key, doubtful := header.Get(keyHeader), a.forwardsView() && label.Due <= remake.Until[label.Shard%a.Spec.Shards]
			for _, r := range forwarding.ReadRevisions(header.Get(forwarding.RevisionsHeader)) {
				if found.put(r) && doubtful && key != "" {
					found.unconfirmed[r.Of] = key
				}
			}
		}
	}
	a.revisions = found
	return nil
}

// dropSuperseded settles the messages whose rows the target has no use for, and takes such rows out of packs.
func (a *attempt) dropSuperseded(ctx context.Context, messages []*outgoing) ([]*outgoing, error) {
	for _, o := range messages { // this comes first, since it may discard what the next loop notes of the batch
		if o.revisions != nil {
			a.noticeResumeAt(o)
		}
	}
	if a.progress.Remake == nil {
		return messages, nil
	}
	for _, o := range messages {
		if o.revisions == nil || !a.mayBeRemade(o.Shard, o.places[0].Time) && !a.mayHaveUnconfirmed() {
			continue
		}
		if err := a.needRevisions(ctx); err != nil {
			return nil, err
		}
		useless := make([]bool, len(o.revisions))
		for i, r := range o.revisions {
			useless[i] = !a.revisions.offer(r)
		}
		if !slices.Contains(useless, false) {
			a.progress.sent(o)
		} else if slices.Contains(useless, true) {
			o.leaveOut(useless)
		}
	}
	return slices.DeleteFunc(messages, func(o *outgoing) bool { return a.progress.isSettled(o.Place) }), nil
}
