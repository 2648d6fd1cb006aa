package explain

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// logSearch replays a shard's log through a separate operator, to see what the shard saw.
type logSearch struct {
	*search
	*searchedShard
	stages []stage         // the one being played, and the later ones
	entry  *shardlog.Entry // the one being played
	read   uint64          // the last entry that the shard has committed
	counts mark.Counts
	bar    progress
}

// searchLog finds the keys' records in a shard's log, and what became of them. committed is the
// shard's operator as of its mark, or nil.
func (q *search) searchLog(ctx context.Context, h *searchedShard, committed form.Operator) (err error) {
	margin := reach(h.join)
	stages, err := q.stagesOf(ctx, h, margin)
	if err != nil {
		return err
	}
	oldest := stages[0]
	h.log = stages[len(stages)-1].log
	if h.log.First, h.log.FirstStamp = oldest.log.First, oldest.log.FirstStamp; h.log.First > 1 {
		h.warm = h.log.FirstStamp.Add(margin)
	}
	from := oldest.from

	r := &logSearch{search: q, searchedShard: h, stages: stages, read: h.log.Last, counts: mark.NewCounts(h.join)}
	rules := version.Newest
	if h.mark != nil {
		r.read, rules = h.mark.Seq, h.mark.Version
	}
	spilt := replay.In(q.store, h.number).NewCold(ctx, rules)
	defer spilt.Close()
	core, err := form.New(rules, spec.WithShards(h.join, oldest.shards), oldest.shard, spilt, func(o *operator.Outcome) bool { return ctx.Err() == nil && r.onOutcome(o) })
	if err != nil {
		return err
	}
	if from == 1 || len(h.join.Tables) == 0 {
		committed = nil
	}
	// reached is the time that the log says it has reached. Entries' stamps would not do, since a
	// router may have copied the records long after they were stored.
	var reached time.Time
	var copyErr error
	loop := replay.Loop{
		Decoder: shardlog.Decoder{Driven: h.join.Routed(), Rules: rules},
		OnEvent: func(event *shardlog.Event) {
			if r.onEvent(event); event.Kind == shardlog.TimePassed {
				reached = event.Time
			}
			// Copy in the table entries that have not changed since before the replay's start. The
			// shard had those entries all along.
			if committed != nil && !reached.IsZero() {
				copyErr, committed = form.CopyTables(core, committed, reached), nil
			}
			replay.Apply(core, event)
		},
		AfterEntry: func(e *shardlog.Entry) error {
			r.bar.reach(e.Seq)
			if e.Seq == r.read {
				h.faithful = from == 1 && h.mark != nil && r.agrees()
			}
			if copyErr == nil && !q.Until.IsZero() && reached.After(q.Until.Add(margin)) {
				return replay.ErrStop
			}
			return copyErr
		},
	}
	if err := r.playStages(ctx, loop, core); err != nil {
		return err
	}
	if h.mark != nil {
		if err := q.store.AddAncestors(ctx, h.number, h.mark); err != nil {
			return err
		}
	}
	return cmp.Or(ctx.Err(), spilt.Err())
}

// reach is how far outside the times asked for there can be something that decides a
// record's fate: a partner, the record that it repeats, or a change that its row waits for.
func reach(join *spec.Spec) time.Duration {
	var within, wait time.Duration
	for _, source := range join.Sources {
		within = max(within, source.Dedupe.Within)
	}
	for _, t := range join.Tables {
		wait = max(wait, t.Wait)
	}
	return spec.WholeWait(join) + within + wait
}

func (r *logSearch) onEvent(event *shardlog.Event) {
	switch {
	case event.Record != nil && !record.IsUndecodable(event.Detail):
		r.onRecord(event.Record, false)
	case event.Kind == shardlog.RowAgain && spec.FormOf(r.join) != spec.FormWindow:
		r.onRecord(&event.Row[0], true) // they all have one position
	case event.Kind == shardlog.Filtered && r.entry.Seq <= r.read:
		r.counts.Filter(r.join, event.Counts)
	}
}

func (r *logSearch) onRecord(rec *record.Record, wholeRow bool) {
	if !r.include(rec.Stored) || !r.concerns(rec.Source) {
		return
	}
	keep := func(st *story) *finding {
		found := st.keep(r.describe(r.number, rec))
		found.wholeRow = wholeRow
		found.logged, found.retried = r.entry.Stamp, shardlog.Retry.Of(r.entry) && !shardlog.IsPassed(rec.Position)
		return found
	}
	read := r.reader.Read(rec)
	if r.ofArrays() {
		r.onElement(read, keep)
		return
	}
	oldKey, truncates := Key(record.SplitKey(read.OldKey)), read.Truncates
	if st := r.ownStory(read.Key()); st != nil {
		keep(st)
	}
	if oldKey == nil && !truncates {
		return
	}
	for _, st := range r.stories {
		if st.shard == r.number && (truncates || slices.Equal(st.key, oldKey)) {
			keep(st).removes = true
		}
	}
}

// onOutcome notes an outcome in the stories of its records. It stops the operator at the mark,
// since what lies past the mark has not happened yet.
func (r *logSearch) onOutcome(o *operator.Outcome) bool {
	if r.entry.Seq > r.read {
		return false
	}
	if r.wasPassedOn(o) {
		return true
	}
	report.Tally(&r.counts, o)
	if r.ofArrays() {
		r.onElementOutcome(o)
		return true
	}
	st := r.ownStory(o.Key())
	if st == nil || len(r.join.Sources) == 0 && operator.Joins(o.Kind) { // a view's row is no change's fate
		return true
	}
	if o.Window != (operator.Span{}) {
		st.windows.noteOutcome(o)
		return true
	}
	o.Unabridge()
	var members []*finding
	for _, m := range o.Members {
		if rec := st.records[r.placeOf(r.number, m.Position)]; rec != nil && (len(members) == 0 || members[0] != rec) {
			members = append(members, rec)
		}
	}
	for _, rec := range members {
		if o.Kind == operator.Timeout {
			rec.replayed.opened = slices.MinFunc(members, func(a, b *finding) int { return a.arrived().Compare(b.arrived()) }).time()
		} else {
			rec.replayed.note(o, r.partners(rec, o))
		}
	}
	return true
}

// partners names the first few members of an outcome that are not of a record's own source.
func (r *logSearch) partners(rec *finding, o *operator.Outcome) (partners []string) {
	if !operator.Joins(o.Kind) || rec.wholeRow {
		return nil
	}
	for _, m := range o.Members {
		if source := r.join.Sources[m.Source].Name; source != rec.source {
			partners = append(partners, source+" "+position(m.Position))
		}
		if len(partners) > mostPartners {
			break
		}
	}
	return partners
}

// agrees reports whether the replay's counts equal the counts that the shard committed. They differ
// if the shard used other settings for part of the log.
func (r *logSearch) agrees() bool {
	same := func(a, b mark.SourceCounts) bool {
		return a.Joined == b.Joined && a.Dropped == b.Dropped && a.Dead == b.Dead && a.DeadRows == b.DeadRows && a.Filtered == b.Filtered && a.Repeated == b.Repeated
	}
	ours, theirs := &r.counts, &r.mark.Counts
	return ours.Rows == theirs.Rows && ours.RowsFiltered == theirs.RowsFiltered &&
		slices.EqualFunc(ours.Sources, theirs.Sources, same) && slices.EqualFunc(ours.Tables, theirs.Tables, same)
}
