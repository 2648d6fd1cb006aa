package retry

import (
	"context"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/roster"
)

// clock brings the time of a routed shard up to date. That time stands still while the
// shard is quiet, so a retried record would start its wait in the past.
type clock struct {
	log *store.Shard // nil if there is nothing to do, or nobody to do it
}

// clocks returns a clock for each shard.
func clocks(s *store.Store, workers roster.Roster) []clock {
	all := make([]clock, s.Topology().Count())
	if !s.Spec.Routed() {
		return all
	}
	for n := range all {
		if workers.Holder(names.RouterJob) != "" && workers.Holder(names.ShardJob(n)) != "" {
			all[n].log = s.Shard(n)
		}
	}
	return all
}

// advance appends a tick to the shard's log, and waits up to five seconds for the router to answer with the
// current time. No answer is not an error: the router then protects the retried records by letting the shard's
// time lag.
func (c clock) advance(ctx context.Context) error {
	const patience = 5 * time.Second
	if c.log == nil {
		return nil
	}
	asked, err := c.log.Tick(ctx)
	for deadline := time.Now().Add(patience); err == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var answered uint64
		if _, answered, err = c.log.LastBundle(ctx, shardlog.Router); answered > asked {
			break
		}
	}
	return err
}
