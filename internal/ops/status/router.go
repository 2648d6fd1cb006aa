package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Router is the progress of a join that reads the user's own streams.
type Router struct {
	Owner string `json:"owner"` // empty for none
	// OwnedSince is when the owner took it.
	OwnedSince time.Time `json:"owned_since,omitzero"`
	// Moving says that it has no owner because a worker is about to take it.
	Moving bool `json:"moving,omitempty"`
	// Stopped says why no worker can be the router, if none can.
	Stopped string `json:"stopped,omitempty"`
	// Backlog is the unread messages of all its streams, each counted once. Growing says
	// that the backlog of some stream keeps growing.
	Backlog uint64         `json:"backlog"`
	Growing bool           `json:"growing,omitempty"`
	Sources []RouterSource `json:"sources"`
}

// RouterSource is how far a source or a table has been read in one of its streams.
type RouterSource struct {
	Name   string `json:"name"`
	Stream string `json:"stream"`
	// Join names the join whose rows this source reads, if any. Backlog and Missed then count rows.
	Join string `json:"join,omitempty"`
	// Waiting says why the join named in Join is holding this join back, if it is.
	Waiting string `json:"waiting,omitempty"`
	// Loading says that this input is a table that is being loaded. No record is routed meanwhile.
	Loading bool `json:"loading,omitempty"`
	// Backlog is the stream's unread messages, those of other subjects included.
	Backlog uint64 `json:"backlog"`
	// Missed counts the source's messages that were deleted before they were read,
	// and Unsure the deleted ones that may or may not have been the source's.
	Missed uint64 `json:"missed"`
	Unsure uint64 `json:"unsure"`
	// Rewound is when the stream was last found to have gone back, as after a restore.
	Rewound time.Time `json:"rewound,omitzero"`
	// Uncounted is set if messages deleted from the middle of the stream are in neither Missed nor
	// Unsure, and says why.
	Uncounted string `json:"uncounted,omitempty"`
	// Lagging is set if the stream is behind a stream that it mirrors or sources, and says how.
	Lagging string `json:"lagging,omitempty"`
	// Problem says why the stream cannot be read, if it cannot.
	Problem string `json:"problem,omitempty"`
}

// RoutedSources returns an entry for each stream of each input. A join without from has none.
func (r *Report) RoutedSources() []RouterSource {
	if r.Router == nil {
		return nil
	}
	return r.Router.Sources
}

// RoutedInput returns the backlog, the losses, the loading and a lag of an input, over all its streams.
func (r *Report) RoutedInput(name string) (whole RouterSource, routed bool) {
	for _, s := range r.RoutedSources() {
		if s.Name == name {
			routed, whole.Name = true, name
			whole.Backlog, whole.Missed, whole.Unsure = whole.Backlog+s.Backlog, whole.Missed+s.Missed, whole.Unsure+s.Unsure
			whole.Loading, whole.Lagging = whole.Loading || s.Loading, cmp.Or(whole.Lagging, s.Lagging)
		}
	}
	return whole, routed
}

// collect must run after the shards have been collected. It sets Full on each shard whose
// records wait in their streams for room in the shard's log.
func (r *Router) collect(ctx context.Context, s *store.Store, shards []Shard) error {
	told, err := r.cursors(ctx, s)
	if err != nil {
		return err
	}
	streams, err := s.StreamsReadNow(ctx)
	if err != nil {
		return err
	}
	for _, origin := range streams {
		i := origin.Input
		input := spec.Input(s.Spec, i)
		source := RouterSource{Name: input.Name, Stream: origin.Stream, Join: input.From.Join}
		source.Loading = spec.KindOf(s.Spec, i).IsTable() && slices.ContainsFunc(told, func(c shardlog.Cursors) bool {
			return c.Loading(origin.CursorName, origin.Start, origin.Last)
		})
		if source.Join != "" {
			if err := source.collectJoin(ctx, s, origin, told, shards); err != nil {
				return err
			}
			r.Sources = append(r.Sources, source)
			continue
		}
		furthest := shardlog.Furthest(told, origin.CursorName)
		source.Missed, source.Unsure, source.Rewound = furthest.Missed, furthest.Unsure, furthest.Rewound
		extent, err := s.Source(origin).Extent(ctx)
		switch {
		case errors.Is(err, natsx.ErrNoStream):
			source.Problem = "the stream has been deleted"
			if slices.ContainsFunc(streams, func(other bucket.StreamRead) bool { return other.Input == i && other != origin }) {
				source.Problem += " (to go on without it, list the other streams in from.stream)"
			}
		case err != nil:
			return err
		default:
			if furthest.Outlived(extent.First, extent.Last, extent.FirstStamp) && !furthest.Rewound.After(furthest.ReadUpTo()) {
				source.Rewound = extent.Now.UTC() // no router has seen it yet
			}
			unread := func(next uint64) uint64 {
				return extent.Last + 1 - min(max(cmp.Or(next, origin.Start), extent.First), extent.Last+1)
			}
			source.Backlog = unread(furthest.Seq)
			for n := range shards {
				next := furthest.Floor
				if own := told[n][origin.CursorName]; own.CompareGeneration(furthest) == 0 {
					next = max(next, own.Seq)
				}
				if left := unread(next); shards[n].tight && left > 0 {
					shards[n].Full, source.Backlog = true, max(source.Backlog, left)
				}
			}
			if spec.KindOf(s.Spec, i) == spec.BucketInput {
				extent.Porous = "" // a value that is overwritten is no loss
			}
			source.describe(&extent)
		}
		r.Sources = append(r.Sources, source)
	}
	r.Backlog = backlogOf(r.Sources)
	r.Growing = r.Growing && r.Backlog > 0
	return nil
}

func backlogOf(sources []RouterSource) (backlog uint64) {
	byStream := map[string]uint64{}
	for _, s := range sources {
		byStream[s.Stream] = max(byStream[s.Stream], s.Backlog)
	}
	for _, unread := range byStream {
		backlog += unread
	}
	return backlog
}

// cursors returns the cursors in each shard's last bundle.
func (r *Router) cursors(ctx context.Context, s *store.Store) ([]shardlog.Cursors, error) {
	told, newer := make([]shardlog.Cursors, s.Topology().Count()), make([]error, s.Topology().Count())
	var group errgroup.Group
	group.SetLimit(16)
	for n := range told {
		group.Go(func() error {
			label, _, err := s.Shard(n).LastBundle(ctx, shardlog.Router)
			if version.IsNewer(err) {
				newer[n] = err
				return nil
			}
			told[n] = label.Cursors
			return err
		})
	}
	err := group.Wait()
	if first := cmp.Or(newer...); first != nil {
		r.Stopped = first.Error()
	}
	return told, err
}

func (s *RouterSource) describe(extent *source.Extent) {
	if err := cmp.Or(extent.Unreadable, extent.Unfed); err != nil {
		s.Problem = err.Error()
	}
	if !extent.Exclusive && extent.Porous != "" {
		s.Uncounted = "it " + extent.Porous
	}
	if extent.Mirror != nil {
		if how := lagOf(*extent.Mirror, extent.Now); how != "" {
			s.Lagging = how + ", which it mirrors, so later records and timeouts are held back"
		}
	}
	for _, upstream := range extent.Sources {
		if how := lagOf(upstream, extent.Now); how != "" {
			s.Lagging = how + ", which it sources, so timeouts are held back"
		}
	}
}

// lagOf describes how a stream is behind the upstream stream that it copies from. It returns "" if
// the lag is no more than usual.
func lagOf(upstream source.Upstream, now time.Time) string {
	const usual = 3 * time.Second
	switch silence := now.Sub(upstream.Heard); {
	case upstream.Heard.IsZero():
		return "has no link to " + upstream.Name
	case silence > usual:
		return fmt.Sprintf("has not heard for %s from %s", spec.DurationText(silence.Truncate(time.Second)), upstream.Name)
	case upstream.Lag > 0 && now.Sub(upstream.Copied) > usual:
		return fmt.Sprintf("is %s messages behind %s", term.Count(upstream.Lag), upstream.Name)
	default:
		return ""
	}
}
