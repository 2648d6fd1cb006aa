package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
)

// A refiller looks for requests every wantsPeriod, and at a shard's progress every refillPeriod.
const wantsPeriod, refillPeriod = time.Second, 100 * time.Millisecond

// refiller has a view give all its rows again when a new reader wants them. The reader cannot ask the
// shards itself, because it may write only its own key in the view's bucket.
type refiller struct {
	store  *store.Store
	logger *slog.Logger
}

// run serves the readers until ctx ends. Of all the workers, only the owner of the first shard does so. A request
// stays until it is answered, so another worker begins again if this one dies.
func (r refiller) run(ctx context.Context, holds func(job string) bool) {
	r.poll(ctx, wantsPeriod, func() (bool, error) {
		if !holds(names.ShardJob(0)) || !r.store.Bucket.IsRead(ctx) {
			return false, nil
		}
		return false, r.serve(ctx)
	})
}

func (r refiller) serve(ctx context.Context) error {
	s := r.store
	wants, err := s.Bucket.Wants(ctx)
	if err != nil || len(wants) == 0 {
		return err
	}
	r.logger.Info("a new reader lacks rows that are gone from the output stream, so the view gives all its rows again")
	for shard := range s.Spec.Shards {
		r.poll(ctx, wantsPeriod, func() (bool, error) { return true, s.AskForRows(ctx, shard, []string{""}) })
	}
	for shard := range s.Spec.Shards {
		if err := r.awaitGiven(ctx, s.Shard(shard)); err != nil {
			return err
		}
	}
	if err := s.CheckTopology(ctx); err != nil { // a new shard may have taken rows that were yet to be given
		return err
	}
	end, err := s.Output.End(ctx)
	if err != nil {
		return err
	}
	return s.Bucket.Answer(ctx, wants, end)
}

// awaitGiven waits until a shard has committed every row that its log has asked for so far.
func (r refiller) awaitGiven(ctx context.Context, shard *store.Shard) error {
	log, err := shard.Bounds(ctx)
	if err != nil {
		return err
	}
	var due time.Time // a log time by which those rows have settled
	r.poll(ctx, refillPeriod, func() (bool, error) {
		m, _, err := shard.Mark(ctx)
		if err != nil || m.Seq < log.Last {
			return false, err
		}
		if due.IsZero() {
			due = m.Progress.Add(r.store.Spec.Settle)
		}
		return m.Done == 0 && (m.View.Settling == 0 || m.Progress.After(due)), nil
	})
	return ctx.Err()
}

// poll calls try until it is done without an error, or until ctx ends.
func (r refiller) poll(ctx context.Context, period time.Duration, try func() (done bool, _ error)) {
	for ctx.Err() == nil {
		switch done, err := try(); {
		case err == nil && done:
			return
		case err != nil && ctx.Err() == nil && !natsx.IsTransient(err) && !errors.Is(err, store.ErrGrowing) && !errors.Is(err, natsx.ErrNotFound):
			r.logger.Warn("cannot give a new reader all the view's rows, and will try again", "error", err)
		}
		select {
		case <-time.After(natsx.UntilPoll(period)):
		case <-ctx.Done():
		}
	}
}
