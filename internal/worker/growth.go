package worker

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/growth"
)

// The stored topology is read at each nudge, and also this often in case a nudge is lost. While the
// join grows it is read more often, to finish the growth.
const topologyCheck, growthCheck = 5 * time.Second, 250 * time.Millisecond

// Run works until ctx ends, then hands over its shards and returns nil. If the join is given more
// shards, the worker hands over, and starts again with the new number.
func (w *Worker) Run(ctx context.Context) error {
	for {
		session, restart := context.WithCancelCause(ctx)
		err := w.work(session, func() { restart(names.ErrGrown) })
		grown := context.Cause(session) == names.ErrGrown //nolint:errorlint // it is the very cause given above
		if restart(nil); err != nil || !grown || ctx.Err() != nil {
			return err
		}
		w.logger.Info("the join has been given more shards, so the worker starts again with them")
	}
}

// watchTopology calls restart once the join has more shards than the store was opened with. It also
// finishes a growth whose parents have all been divided.
func (w *Worker) watchTopology(ctx context.Context, s *store.Store, restart func()) {
	nudges, stop, err := s.Bucket.Nudges()
	if err == nil { // else the fleet cannot run either
		defer stop()
	}
	if s.FileShards != s.Spec.Shards {
		w.logger.Info("the worker goes by the join's stored number of shards, and not by its file", "stored", s.Spec.Shards, "file", s.FileShards)
	}
	for {
		pause := natsx.UntilPoll(topologyCheck)
		now, err := s.StoredTopology(ctx)
		if g, growing := now.Unfinished(); err == nil && now.Count() > s.Spec.Shards {
			restart()
			return
		} else if growing {
			pause = growthCheck
			if finished, _ := growth.Finish(ctx, s, g); finished { // a shard's owner reports what is wrong with its mark
				w.logger.Info("the join has finished growing", "from", g.From, "to", g.To)
			}
		}
		select {
		case <-time.After(pause):
		case <-nudges:
		case <-ctx.Done():
			return
		}
	}
}
