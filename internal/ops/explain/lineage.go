package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/replay"
)

// In a join that has grown, a shard's keys were earlier those of its ancestors. So a replay starts in the
// oldest ancestor's log, and is divided at each barrier as the shards were.

// stage is the log that had a shard's keys while the join had one number of shards.
type stage struct {
	shard, shards int
	log           natsx.Bounds
	// from is the first entry that the search needs, and since is when that was stored.
	from  uint64
	since time.Time
}

// shardOf returns the shard that has a key. While the join grows, that may still be the parent of the key's shard.
func (q *search) shardOf(ctx context.Context, key Key) (int, error) {
	topology := q.store.Topology()
	shard := topology.ShardOf(key...)
	if g, growing := topology.Unfinished(); growing && shard >= g.From {
		if _, _, err := q.store.Output.Mark(ctx, shard); errors.Is(err, natsx.ErrNotFound) {
			return shard % g.From, nil
		} else if err != nil && !errors.Is(err, mark.ErrUnreadable) {
			return 0, err
		}
	}
	return shard, nil
}

// placeOf returns the place of a record that a shard has had, which may have come with its keys.
func (q *search) placeOf(shard int, at record.Position) place {
	return place{q.store.Topology().Holder(shard, at.Seq), at}
}

// stagesOf returns a shard's stages, oldest first, as far back as their logs go without a gap.
// margin is how long before the option Since the replay starts.
func (q *search) stagesOf(ctx context.Context, h *searchedShard, margin time.Duration) ([]stage, error) {
	topology := q.store.Topology()
	last, err := q.findStage(ctx, h.number, h.join.Shards, margin)
	stages := []stage{last}
	for _, g := range slices.Backward(topology.Growths()) {
		later := stages[0]
		if err != nil || g.From >= later.shards {
			continue
		}
		var earlier stage
		earlier, err = q.findStage(ctx, h.number%g.From, g.From, margin)
		hasGap := earlier.shard != later.shard && later.from > topology.FirstSeq(later.shard)
		lacksBarrier := earlier.from > topology.FirstSeq(earlier.shard) && !earlier.since.Before(g.Started)
		if hasGap || lacksBarrier {
			break
		}
		stages = slices.Insert(stages, 0, earlier)
	}
	return stages, err
}

func (q *search) findStage(ctx context.Context, shard, shards int, margin time.Duration) (s stage, err error) {
	log := q.store.Shard(shard)
	s.shard, s.shards = shard, shards
	if s.log, err = log.Bounds(ctx); err != nil {
		return s, err
	}
	if s.from, s.since = s.log.First, s.log.FirstStamp; !q.Since.IsZero() {
		first, err := log.Since(ctx, q.Since.Add(-margin))
		if errors.Is(err, natsx.ErrNotFound) {
			first.Seq = s.log.Last + 1
		} else if err != nil {
			return s, err
		}
		s.from, s.since = first.Seq, first.Stamp
	}
	if s.from > s.log.Last {
		s.since = s.log.Now
	}
	return s, nil
}

// errNextLog ends the replay of an ancestor's log, at the barrier where the keys left it.
var errNextLog = errors.New("the replay goes on in the next log")

// playStages has a loop play the logs of r.stages to an operator.
func (r *logSearch) playStages(ctx context.Context, loop replay.Loop, core form.Operator) error {
	loop.BeforeEntry = func(e *shardlog.Entry) error {
		r.entry = e
		return r.divideBefore(e, core)
	}
	for {
		s := r.stages[0]
		log := r.store.Shard(s.shard)
		if _, _, isChild := r.store.Topology().Parent(s.shard); isChild && !r.join.Routed() {
			loop.Merger = replay.NewMerger(ctx, log, new(mark.NothingPassed))
		}
		r.bar = startProgress(r.Progress, fmt.Sprintf("log of shard %d", s.shard), s.from, s.log.Last)
		err := loop.Run(log.Scan(ctx, s.from, s.log.Last))
		if r.bar.finish(); !errors.Is(err, errNextLog) {
			return err
		}
	}
}

// divideBefore moves on to the next stage if an entry is the barrier that ends this one.
func (r *logSearch) divideBefore(e *shardlog.Entry, core form.Operator) error {
	was := r.stages[0]
	if len(r.stages) == 1 || !shardlog.IsBarrier(e, r.join, was.shards) {
		return nil
	}
	r.stages = r.stages[1:]
	if _, err := core.KeepShare(r.stages[0].shard, r.stages[0].shards); err != nil || r.stages[0].shard == was.shard {
		return err
	}
	r.counts = mark.NewCounts(r.join)
	return errNextLog
}

// wasPassedOn reports whether an outcome is the refusal of a record that the shard in fact passed on to a child.
func (r *logSearch) wasPassedOn(o *operator.Outcome) bool {
	if o.Kind != operator.Dead || o.Reason != record.WrongShard || r.join.Routed() {
		return false
	}
	s := r.stages[0]
	return slices.Contains(r.store.Topology().Ancestors(names.Shard(s.shards, o.Key()...)), s.shard)
}

// ownStory returns the story of a key, or nil unless the key is one of the searched shard's.
func (r *logSearch) ownStory(key Key) *story {
	if st := r.exact[key.id()]; st != nil && st.shard == r.number {
		return st
	}
	return nil
}

// unpassedNotes say which ancestors of a shard may have records that they have yet to pass on to it.
func (q *search) unpassedNotes(h *searchedShard) (notes []string) {
	for _, n := range q.store.Topology().Ancestors(h.number) {
		if ancestor := q.status.Shards[n]; !h.join.Routed() && ancestor.Backlog > 0 && ancestor.Owner == "" {
			notes = append(notes, fmt.Sprintf("no worker owns shard %d, so records that were hashed by an earlier number of shards may be yet to come", n))
		}
	}
	return notes
}
