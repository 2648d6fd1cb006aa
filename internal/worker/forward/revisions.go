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

// mostRevisions bounds the memory for the target's last revisions, to about 100 MB. The rows of further keys
// are all sent again, in order, so those keys go back for a while and end with the right row.
const mostRevisions = 2 << 20

// lastRevisions has the target's last revision of each key that has had a row since the backup.
type lastRevisions map[uint64]forwarding.Revision

func (last lastRevisions) put(r forwarding.Revision) {
	if _, has := last[r.Of]; has || len(last) < mostRevisions {
		last[r.Of] = r
	}
}

func (a *attempt) readLastRevisions(ctx context.Context) (lastRevisions, error) {
	last, remake := lastRevisions{}, a.progress.Remake
	for _, target := range remake.Targets {
		for e, err := range a.Target.Stored(ctx, target, remake.Since) {
			if err != nil {
				return nil, err
			}
			if label, ours := a.labelOf(e); ours && label.Began == a.progress.Began {
				for _, r := range forwarding.ReadRevisions(nats.Header(e.Header).Get(forwarding.RevisionsHeader)) {
					last.put(r)
				}
			}
		}
	}
	return last, nil
}

// dropSuperseded settles the messages whose rows the target has no use for, and takes such rows out of packs.
func (a *attempt) dropSuperseded(ctx context.Context, messages []*outgoing) (_ []*outgoing, err error) {
	for _, o := range messages { // this comes first, since it may discard what the next loop notes of the batch
		if o.revisions != nil {
			a.noticeResumeAt(o)
		}
	}
	if a.progress.Remake == nil {
		return messages, nil
	}
	for _, o := range messages {
		if o.revisions == nil || !a.mayBeRemade(o.Shard, o.places[0].Time) {
			continue
		}
		if a.revisions == nil {
			if a.revisions, err = a.readLastRevisions(ctx); err != nil {
				return nil, err
			}
		}
		useless := make([]bool, len(o.revisions))
		for i, r := range o.revisions {
			last, has := a.revisions[r.Of]
			if useless[i] = has && last.Outdates(r); !useless[i] {
				a.revisions.put(r)
			}
		}
		if !slices.Contains(useless, false) {
			a.progress.sent(o)
		} else if slices.Contains(useless, true) {
			o.leaveOut(useless)
		}
	}
	return slices.DeleteFunc(messages, func(o *outgoing) bool { return a.progress.isSettled(o.Place) }), nil
}
