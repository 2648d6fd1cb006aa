// Package growth raises the number of a running join's shards. It has the first step and the
// last. The steps between them are in the packages that the list below names.
//
// A key's shard is its hash modulo the number of shards. So when that number is multiplied,
// all the keys of a new shard, a child, come from one old shard, its parent. The parent keeps
// its number, its log, its mark and its own share of the keys.
//
// Each step is one conditional write, and whoever finds a step undone may do it. So any
// process can crash at any point, and a stale process does no harm.
//
//  1. [Begin] creates the children's logs, and stores the new number in the join's settings.
//     Each worker then hands over and starts again with that number (worker).
//  2. Each parent's log gets a barrier: a bundle with the new number. The router writes it or,
//     without from, the parent's owner. It refuses the bundles of senders that hash by the old
//     number, and the children's logs begin with its cursors (format/shardlog).
//  3. The parent's owner commits all that comes before the barrier, and stops there with a mark
//     that says so. So a key's rows from the parent are in the output stream before any from
//     its child, and the forwarder and other joins read them in that order (worker/shard).
//  4. Each child's owner replays the parent up to that mark, keeps the child's share, and
//     stores it as the child's first snapshot and mark. The parent does this for a child
//     that has no owner.
//  5. Once all its children have a mark, the parent keeps its own share, commits that at a
//     snapshot, and goes on.
//  6. When all parents have done so, [Finish] notes that in the settings. Only then do feeders
//     hash by the new number, and only then may the join grow again.
//
// A process that still has the old number meets the new one in a barrier, a mark or a row
// before it can do anything wrong, and stops with [names.ErrGrown].
//
// Without from, a producer may hash by an old number for ever. The parent's owner passes such
// records on in bundles, whose cursor makes that happen once, before it commits past them.
// A passed record reaches the child's log later than it was published, which must neither time
// its partner out nor reorder a table's changes. So each bundle says how far the parent has come.
// The child plays none of its own entries until the parent has come as far, and plays the passed
// records among its own by their stored times (replay). It appends a tick to a quiet parent's
// log, which makes the parent say so. The child stops waiting once the parent has
// had nothing to pass on for ten minutes, and starts again with the next record that is passed.
package growth

import (
	"context"
	"errors"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Refusal says why a join cannot be given a number of shards.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Check returns a [Refusal] if the join cannot grow to a number of shards now.
func Check(ctx context.Context, s *store.Store, to int) error {
	from := s.Topology().Count()
	switch g, growing := s.Topology().Unfinished(); {
	case to < from:
		return Refusal(fmt.Sprintf("the number of shards cannot be lowered: write shards: %d", from))
	case to%from != 0:
		return Refusal(fmt.Sprintf("%d is not a multiple of %d: write shards: %d or shards: %d", to, from, to/from*from, (to/from+1)*from))
	case spec.Keyless(s.Spec):
		return Refusal("the join has no key, so one shard takes every record however many there are")
	case growing:
		return Refusal(fmt.Sprintf("the join is still growing from %d to %d shards: keep its workers running until worker status shows that it has finished", g.From, g.To))
	}
	for n := range from {
		if ready, err := hasStarted(ctx, s.Shard(n)); err != nil {
			return fmt.Errorf("shard %d: %w", n, err)
		} else if !ready {
			return Refusal(fmt.Sprintf("no worker of this release has had shard %d yet: run the workers, and try again", n))
		}
	}
	return s.Streams.CheckGrowth(ctx, to)
}

// hasStarted reports whether a shard has a snapshot by the newest rules. A shard without one
// would not know which number of shards its log was written for.
func hasStarted(ctx context.Context, shard *store.Shard) (bool, error) {
	m, _, err := shard.Mark(ctx)
	if errors.Is(err, natsx.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	routed, _, err := shard.LastBundle(ctx, shardlog.Router)
	return m.Version == version.Newest && m.Snapshot.Name != "" && routed.Version != version.First, err
}

// Begin has the join grow to a number of shards. The workers do the rest. If Begin is cut short,
// the join is as it was, apart from some empty streams, and Begin can be called again.
func Begin(ctx context.Context, s *store.Store, to int) error {
	if err := Check(ctx, s, to); err != nil {
		return err
	}
	g := names.Growth{From: s.Topology().Count(), To: to}
	for parent := range g.From {
		log, err := s.Shard(parent).Bounds(ctx)
		if err != nil {
			return err
		}
		// The margin is far more than a parent can be sent before its barrier.
		const margin = 1_000_000_000
		g.First, g.Started = max(g.First, (log.Last/margin+2)*margin), log.Now.UTC()
	}
	if err := s.Streams.Grow(ctx, g); err != nil {
		return err
	}
	s.Bucket.Nudge()
	return nil
}

// Finish notes in the settings that a growth is over, if every parent has been divided.
// It reports whether that is so.
func Finish(ctx context.Context, s *store.Store, g names.Growth) (finished bool, _ error) {
	for parent := range g.From {
		if m, _, err := s.Output.Mark(ctx, parent); err != nil || m.Shards < g.To {
			return false, err
		}
	}
	log, err := s.Shard(0).Bounds(ctx)
	if err == nil {
		g.Finished = log.Now.UTC()
		err = s.Streams.FinishGrowth(ctx, g)
	}
	return err == nil, err
}
