package commit

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// settle finds out what became of the last batch for the shard, whoever sent it. It
// returns once it knows, or the lane or ctx has ended. In doubt is a batch that may
// have been torn, or may be yet.
func (l *Lane) settle(ctx context.Context, inDoubt bool) {
	for failures := 0; ; failures++ {
		err := l.trySettling(ctx, inDoubt)
		switch {
		case err == nil:
			l.publish()
			return
		case errors.Is(err, ErrFenced), errors.Is(err, natsx.ErrNoStream), errors.Is(err, nats.ErrConnectionClosed):
			l.fail(err)
		case !errors.Is(err, natsx.ErrConflict) && ctx.Err() == nil:
			l.committer.warn("cannot store a mark, and will try again", err)
		}
		if _, ended := l.Progress(); ended != nil || !sleep(ctx, backoff(failures)) {
			return
		}
	}
}

func (l *Lane) trySettling(ctx context.Context, inDoubt bool) error {
	out := l.committer.config.Output
	switch found, seq, err := out.Mark(ctx, l.shard); {
	case err != nil && seq == 0 && !errors.Is(err, natsx.ErrNotFound):
		return err
	case seq == l.previous:
	case err != nil || found.Owner != l.last.Owner:
		return ErrFenced
	case found.Commit > l.last.Commit: // only the reply was lost
		l.advance(found, seq)
		return nil
	default: // likewise, of an earlier fence
		l.previous = seq
	}
	if !inDoubt {
		return nil
	}
	// Counting comes before the fence, so that torn rows are known even if they expire
	// while there is no room for it. It comes again after, when no more can be added.
	if err := out.CountTorn(ctx, l.shard, &l.torn); err != nil {
		return err
	}
	if err := l.fence(ctx); err != nil {
		return err
	}
	if err := out.CountTorn(ctx, l.shard, &l.torn); err != nil {
		return err
	}
	for ; len(l.torn.Batches) > 0; l.torn.Batches = l.torn.Batches[1:] {
		if err := out.Abandon(ctx, l.shard, l.torn.Batches[0]); err != nil {
			return err
		}
	}
	return nil
}

// fence stores the last mark again, so that no batch sent before can still be stored.
// It is one message: it cannot be torn, and holds no slot if there is no room.
func (l *Lane) fence(ctx context.Context) error {
	again := *l.last
	again.Torn = l.torn
	seq, err := l.committer.config.Output.Commit(ctx, nil, []output.Claim{{Shard: l.shard, Previous: l.previous, Mark: &again}})
	if err == nil {
		l.previous = seq
	}
	return err
}
