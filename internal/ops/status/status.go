// Package status reports the committed state of a join. It needs no worker, and
// its counts add up exactly across crashes because they come from the marks.
package status

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

// Report is a join at one moment. Its JSON form is what scripts read.
type Report struct {
	Join string    `json:"join"`
	Time time.Time `json:"time"` // by the server's clock
	// Health and Problems are what [Report.Diagnose] makes of the rest.
	Health   Health    `json:"health"`
	Problems []Problem `json:"problems"`
	// Workers are the IDs of the living members, stand-by ones included.
	Workers []string `json:"workers"`
	Router  *Router  `json:"router,omitempty"`
	Rules   Rules    `json:"rules"`
	// Blocked says why rows or bundles cannot be stored, which is mostly for want of room.
	Blocked string `json:"blocked,omitempty"`
	// Doubts has the latest of any shard for each source whose times are likely to be misread.
	Doubts mark.Doubts `json:"doubts,omitempty"`
	// Totals add up the shards.
	Totals
	Shards []Shard `json:"shards"`
}

// Totals are the counts of one shard, or of all.
type Totals struct {
	// Backlog is the messages in the log that are unread. Waiting records are not.
	Backlog uint64 `json:"backlog"`
	Waiting uint64 `json:"waiting"`
	// HeldBytes is what counts against max_waiting.
	HeldBytes  int64    `json:"held_bytes"`
	Rows       uint64   `json:"rows"`
	AckedEarly uint64   `json:"acked_early"`
	Sources    []Source `json:"sources"`
	// Waits counts rows by [mark.WaitBounds], and WaitSeconds adds their waits up.
	Waits       [len(mark.WaitBounds) + 1]uint64 `json:"-"`
	WaitSeconds float64                          `json:"-"`
}

// Shard is one shard.
type Shard struct {
	Shard int    `json:"shard"`
	Owner string `json:"owner"` // empty for none
	// Moving says that it has no owner because a worker is about to take it.
	Moving bool `json:"moving,omitempty"`
	// Stopped says why the shard waits for worker resume, if it does.
	Stopped string `json:"stopped,omitempty"`
	// Trouble says why workers keep failing at it, or cannot read it.
	Trouble string `json:"trouble,omitempty"`
	// Full says that its log has no room, or next to none.
	Full bool `json:"full"`
	// tight says that its log may have no room for a bundle.
	tight bool
	// Rules is the version that it decides by, or zero if it has no mark to say.
	Rules format.Version `json:"rules"`
	// Takeovers counts the times that an owner has started on it.
	Takeovers uint64 `json:"takeovers"`
	// OldestSeconds is the age of the oldest record that it holds.
	OldestSeconds float64 `json:"oldest_seconds"`
	// Clock is the shard's time, for a join whose records carry their own.
	Clock time.Time `json:"clock,omitzero"`
	Totals

	doubts mark.Doubts
}

// Unknown names the records that were published to no source of the join. It is
// listed only when there are any.
const Unknown = "(unknown)"

// Source says what became of a source's records: In is the sum of Waiting,
// Joined, Dropped, Filtered, Lost and Dead, less OversizeRows.
type Source struct {
	Name    string `json:"name"`
	In      uint64 `json:"in"`
	Waiting uint64 `json:"waiting"`
	Joined  uint64 `json:"joined"`
	Dropped uint64 `json:"dropped"`
	// Filtered records were left out by the router.
	Filtered uint64 `json:"filtered"`
	Lost     uint64 `json:"lost"`
	// Dead counts dead letters, and has every reason.
	Dead map[record.Reason]uint64 `json:"dead"`
	// OversizeRows are the too_large dead letters that stand for a row.
	OversizeRows uint64 `json:"oversize_rows"`
	// Evicted records joined and then overflowed. They count as dead, not joined.
	Evicted uint64 `json:"evicted"`
}

// Collect reads the state of a join.
func Collect(ctx context.Context, s *store.Store) (*Report, error) {
	join := s.Spec
	report := &Report{Join: join.Name, Workers: []string{}, Shards: make([]Shard, join.Shards)}
	roster, err := fleet.Look(ctx, s)
	if err != nil {
		return nil, err
	}
	report.Time = roster.Time.UTC()
	for _, member := range roster.Members {
		report.Workers = append(report.Workers, member.ID)
		report.Blocked = cmp.Or(report.Blocked, member.Blocked)
	}
	// In a full store, workers cannot even say that they are alive.
	if len(roster.Members) == 0 && roster.Silenced() && s.OutOfRoom(ctx) {
		report.Blocked = store.FullStorage
	}
	slices.Sort(report.Workers)

	counts := make([]mark.Counts, join.Shards)
	var group errgroup.Group
	group.SetLimit(16)
	for n := range report.Shards {
		shard := &report.Shards[n]
		shard.Shard, shard.Owner = n, roster.Holder(names.ShardJob(n))
		shard.Trouble, shard.Moving = roster.Trouble(names.ShardJob(n)), roster.Moving(names.ShardJob(n), n)
		group.Go(func() (err error) {
			counts[n], err = shard.collect(ctx, s)
			return err
		})
	}
	group.Go(func() (err error) {
		report.Rules, err = RulesOf(ctx, s, roster)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if join.Routed() {
		report.Router = &Router{Owner: roster.Holder(names.RouterJob), Stopped: roster.Trouble(names.RouterJob)}
		report.Router.Moving = roster.Moving(names.RouterJob, fleet.NoSlot)
		if err := report.Router.collect(ctx, s, report.Shards); err != nil {
			return nil, err
		}
	}

	report.count(join, counts...)
	for _, shard := range report.Shards {
		report.Backlog += shard.Backlog
		report.HeldBytes += shard.HeldBytes
		report.Doubts = append(report.Doubts, shard.doubts...)
	}
	slices.SortFunc(report.Doubts, func(a, b mark.Doubt) int { return cmp.Or(cmp.Compare(a.Source, b.Source), b.Seen.Compare(a.Seen)) })
	report.Doubts = slices.CompactFunc(report.Doubts, func(a, b mark.Doubt) bool { return a.Source == b.Source })
	report.Diagnose()
	return report, nil
}

func (r *Shard) collect(ctx context.Context, s *store.Store) (mark.Counts, error) {
	shard := s.Shard(r.Shard)
	state, err := shard.State(ctx)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return mark.Counts{}, err
	}
	started := err == nil
	m, _, err := shard.Mark(ctx)
	switch {
	case err == nil:
		r.Stopped, r.Rules = state.StoppedAt(m.Version), m.Version
	case format.IsNewer(err):
		r.Stopped = err.Error()
		m, err = mark.Blank(s.Spec, format.Newest), nil
	case errors.Is(err, store.ErrNotFound) || errors.Is(err, mark.ErrUnreadable):
		if started {
			r.Stopped = cmp.Or(state.Stopped, "the shard has run before but has no mark that can be read")
		}
		m, err = mark.Blank(s.Spec, format.Newest), nil
	}
	if err != nil {
		return mark.Counts{}, err
	}
	log, err := s.Info(ctx, names.InStream(s.Spec.Name, r.Shard))
	if err != nil {
		return mark.Counts{}, err
	}

	r.Takeovers, r.HeldBytes = m.Epoch, m.HeldBytes
	last := log.State.LastSeq
	r.Backlog = last - min(max(m.Seq+1, log.State.FirstSeq)-1, last)
	r.measureRoom(log, uint64(s.MaxMessage()))
	r.doubts = m.Doubts
	if !m.Oldest.IsZero() {
		r.OldestSeconds = max(log.TimeStamp.Sub(m.Oldest).Seconds(), 0)
	}
	if s.Spec.Timed() {
		r.Clock = m.Clock
	}
	r.count(s.Spec, m.Counts)
	return m.Counts, nil
}

func (t *Totals) count(join *spec.Spec, shards ...mark.Counts) {
	for i, name := range append(join.SourceNames(), Unknown) {
		source := Source{Name: name, Dead: map[record.Reason]uint64{}}
		for _, counts := range shards {
			source.add(&counts.Sources[i])
		}
		if name != Unknown || source.In > 0 {
			t.Sources = append(t.Sources, source)
		}
		t.Waiting += source.Waiting
		t.Rows -= source.OversizeRows
	}
	for _, counts := range shards {
		t.Rows += counts.Rows
		t.AckedEarly += counts.AckedEarly
		t.WaitSeconds += counts.WaitSeconds
		for bucket, n := range counts.Waits {
			t.Waits[bucket] += n
		}
	}
}

func (s *Source) add(c *mark.SourceCounts) {
	s.In += c.In
	s.Waiting += c.Waiting()
	s.Joined += c.Joined - c.Evicted
	s.Dropped += c.Dropped
	s.Filtered += c.Filtered
	s.Lost += c.Lost
	s.OversizeRows += c.OversizeRows
	s.Evicted += c.Evicted
	for reason, n := range c.Letters() {
		s.Dead[mark.Reasons[reason]] += n
	}
}
