package status

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/roster"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Collect reads the state of a join. It leaves Health and Problems unset.
func Collect(ctx context.Context, s *store.Store) (*Report, error) {
	s, err := s.Latest(ctx)
	if err != nil {
		return nil, err
	}
	join := s.Spec
	workers, err := roster.Read(ctx, s)
	if err != nil {
		return nil, err
	}
	report := &Report{Join: join.Name, Time: workers.Time.UTC(), Shards: make([]Shard, s.Topology().Count())}
	if report.Blocked = blockedBy(ctx, s, workers); report.Blocked == natsx.FullStorage {
		workers = workers.WithSilenced() // in a full store, workers cannot even say that they are alive
	}
	report.addMembers(workers)

	var group errgroup.Group
	group.SetLimit(16)
	for n := range report.Shards {
		job := names.ShardJob(n)
		report.Shards[n] = Shard{
			Shard: n, Owner: workers.Holder(job), OwnedSince: workers.Taken(job),
			Moving: workers.Moving(job, n), Trouble: workers.Trouble(job), Growing: workers.Growing(job),
		}
		group.Go(func() error { return report.Shards[n].collect(ctx, s) })
	}
	group.Go(func() error { return report.collectSettings(ctx, s) })
	group.Go(func() error { return report.Trimming.collect(ctx, s) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if join.Routed() {
		const job = names.RouterJob
		report.Router = &Router{
			Owner: workers.Holder(job), OwnedSince: workers.Taken(job),
			Moving: workers.Moving(job, roster.NoSlot), Stopped: workers.Trouble(job), Growing: workers.Growing(job),
		}
		if err := report.Router.collect(ctx, s, report.Shards); err != nil {
			return nil, err
		}
	}
	if err := report.collectForwarder(ctx, s, workers); err != nil {
		return nil, err
	}
	report.addUp(join)
	report.Growth = growthOf(s.Topology(), report.Shards)
	report.Phase = report.phase(s)
	return report, report.collectOutputRoom(ctx, s)
}

func (r *Report) collectSettings(ctx context.Context, s *store.Store) error {
	stored, err := s.Bucket.Settings(ctx)
	if errors.Is(err, natsx.ErrNotFound) { // the bucket has been made anew, and a worker is about to store them
		r.Settings, r.File = s.Spec, spec.Fingerprint(s.Spec)
		return nil
	} else if err != nil {
		return err
	}
	r.Settings, r.File = stored.Spec, stored.Fingerprint()
	if own := spec.Fingerprint(s.Spec); own != r.File && own != spec.Fingerprint(stored.Spec) {
		r.ownFile = own
	}
	if len(stored.Spec.Sources) != len(s.Spec.Sources) || len(stored.Spec.Tables) != len(s.Spec.Tables) { // the join has been made anew since the store was opened
		return s.Spec.CheckChange(stored.Spec)
	}
	if r.File == spec.Fingerprint(stored.Spec) {
		return nil
	}
	now, err := s.Streams.AsApplied(ctx, stored.Spec)
	r.unapplied = err == nil && spec.Fingerprint(now) == spec.Fingerprint(stored.Spec) // else they have been applied since
	return err
}

func (r *Report) addUp(join *spec.Spec) {
	var counts []mark.Counts
	var marks []*mark.Mark
	for _, shard := range r.Shards {
		counts, marks = append(counts, shard.Mark.Counts), append(marks, shard.Mark)
		r.Backlog += shard.Backlog
		r.HeldBytes += shard.HeldBytes
		r.Forgotten += shard.Forgotten
	}
	r.count(join, counts...)
	r.countView(join, marks...)
	r.Windows = windowsOf(join, marks...)
	r.addUpTables(join)
	r.addUpRecent()
	r.TotalBacklog, r.DeadLetters = r.Backlog+r.RouterBacklog()+r.ForwarderBacklog(), r.deadLetters()
	r.EventTime = furthestBehind(r.Shards)
}

func (r *Shard) collect(ctx context.Context, s *store.Store) error {
	if err := r.collectMark(ctx, s); err != nil {
		return err
	}
	log, err := s.NATS.Stream(s.Topology().Log(r.Shard)).Info(ctx)
	if err != nil {
		return err
	}
	m, last := r.Mark, log.State.LastSeq
	r.Takeovers, r.HeldBytes, r.File, r.Created = m.Epoch, m.HeldBytes, m.File, log.Created
	r.Appended = log.State.LastTime
	r.Backlog = last - min(max(m.Seq+1, log.State.FirstSeq)-1, last)
	r.Growing = r.Growing && r.Backlog > 0
	r.measureRoom(log, uint64(s.MaxMessage()))
	if !m.Oldest.IsZero() {
		r.OldestSeconds = max(log.TimeStamp.Sub(m.Oldest).Seconds(), 0)
	}
	if s.Spec.Timed() {
		r.EventTime = eventTimeOf(m, log.TimeStamp)
	}
	r.count(s.Spec, m.Counts)
	r.countView(s.Spec, m)
	r.Forgotten, r.Tables, r.Windows = m.Forgotten, tablesOf(s, m), windowsOf(s.Spec, m)
	return nil
}

// collectMark reads the shard's mark. If there is no readable mark, it uses a blank mark.
func (r *Shard) collectMark(ctx context.Context, s *store.Store) error {
	shard := s.Shard(r.Shard)
	state, err := shard.State(ctx)
	if err != nil && !errors.Is(err, natsx.ErrNotFound) {
		return err
	}
	started := err == nil
	r.Mark = mark.Blank(s.Spec)
	switch m, _, err := shard.Mark(ctx); {
	case err == nil:
		r.Mark, r.Stopped = m, state.Stopped
	case version.IsNewer(err):
		r.Stopped = err.Error()
	case !errors.Is(err, natsx.ErrNotFound) && !errors.Is(err, mark.ErrUnreadable):
		return err
	case started:
		r.Stopped = cmp.Or(state.Stopped, "the shard has run before but has no mark that can be read")
	}
	return nil
}
