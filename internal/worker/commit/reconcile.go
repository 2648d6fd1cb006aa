package commit

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/cenkalti/backoff/v5"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// reconcile finds out what became of the shard's last batch, whoever sent it. It returns once it
// knows, or once the writer or ctx has ended. inDoubt says that the batch may have been torn, or may
// still be on its way to the server.
func (w *Writer) reconcile(ctx context.Context, inDoubt bool) {
	// Retry's result is not needed, since any failure is recorded in the writer or in ctx.
	_, _ = backoff.Retry(ctx, func() (done struct{}, _ error) {
		err := w.tryReconciling(ctx, inDoubt)
		switch {
		case err == nil:
			w.publish()
			return done, nil
		case errors.Is(err, ErrFenced), errors.Is(err, natsx.ErrNoStream), errors.Is(err, nats.ErrConnectionClosed):
			w.fail(err)
		case !errors.Is(err, natsx.ErrConflict) && ctx.Err() == nil:
			w.committer.warn("cannot store a mark, and will try again", err)
		}
		if _, ended := w.Progress(); ended != nil {
			return done, backoff.Permanent(ended)
		}
		return done, err
	}, backoff.WithBackOff(newPauses()), backoff.WithMaxElapsedTime(0))
}

func (w *Writer) tryReconciling(ctx context.Context, inDoubt bool) error {
	out := w.committer.config.Output
	switch found, seq, err := out.Mark(ctx, w.shard); {
	case err != nil && seq == 0 && !errors.Is(err, natsx.ErrNotFound):
		return err
	case seq == w.previous:
	case err != nil || found.Owner != w.last.Owner:
		return ErrFenced
	case found.Commit > w.last.Commit: // only the reply was lost
		w.advance(found, seq)
		return nil
	default: // likewise, of an earlier fence
		w.previous = seq
	}
	if !inDoubt {
		return nil
	}
	// Count the torn rows before the fence, so that they are known even if they expire while the
	// fence waits for room. Count again after the fence, when no more can be added.
	if err := out.CountTorn(ctx, w.shard, &w.torn); err != nil {
		return err
	}
	if err := w.fence(ctx); err != nil {
		return err
	}
	if err := out.CountTorn(ctx, w.shard, &w.torn); err != nil {
		return err
	}
	for ; len(w.torn.Batches) > 0; w.torn.Batches = w.torn.Batches[1:] {
		if err := out.Abandon(ctx, w.shard, w.torn.Batches[0]); err != nil {
			return err
		}
	}
	return nil
}

// fence stores the last mark again, so that no batch that was sent earlier can still be stored. A
// fence is a single message, so it cannot be torn, and if the storage is full it takes none of the
// slots that the stream has for batches.
func (w *Writer) fence(ctx context.Context) error {
	again := *w.last
	again.Torn = w.torn
	seq, err := w.committer.storeMark(ctx, output.Claim{Shard: w.shard, Previous: w.previous, Mark: &again})
	if err == nil {
		w.previous = seq
	}
	return err
}
