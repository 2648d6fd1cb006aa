package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/state"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
)

// replay plays a shard's log to a scratch core, to see what the shard saw.
type replay struct {
	*search
	*home
	entry  *shardlog.Entry // the one being played
	read   uint64          // the last entry that the shard has committed
	counts mark.Counts
}

// searchLog finds the keys' records in a shard's log, and what they met there.
func (q *search) searchLog(ctx context.Context, h *home) (err error) {
	log := q.store.Shard(h.number)
	if h.log, err = log.Bounds(ctx); err != nil {
		return err
	}
	// A partner can be a whole wait outside the times asked for.
	var margin time.Duration
	for source := range h.join.Sources {
		margin = max(margin, h.join.Wait(source))
	}
	from := h.log.First
	if from > 1 {
		h.warm = h.log.FirstStamp.Add(margin)
	}
	if !q.Since.IsZero() {
		first, err := log.Since(ctx, q.Since.Add(-margin))
		if errors.Is(err, store.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		from = first.Seq
	}

	r := &replay{search: q, home: h, read: h.log.Last, counts: mark.NewCounts(h.join)}
	rules := format.Newest
	if h.mark != nil {
		r.read, rules = h.mark.Seq, h.mark.Version
	}
	core, err := state.NewAt(rules, h.join, h.number, func(o *state.Outcome) bool { return ctx.Err() == nil && r.onOutcome(o) })
	if err != nil {
		return err
	}
	// The log's own time: a router may have copied the records long after they were stored.
	var reached time.Time
	decoder, play := shardlog.Decoder{Driven: h.join.Routed(), Rules: rules}, func(event *shardlog.Event) {
		if event.Record != nil && !record.IsUndecodable(event.Detail) {
			r.onRecord(event.Record)
		} else if event.Kind == shardlog.TimePassed {
			reached = event.Time
		}
		shard.Apply(core, event)
	}
	bar := startProgress(q.Progress, fmt.Sprintf("log of shard %d", h.number), from, h.log.Last)
	defer bar.finish()
	for r.entry, err = range log.Scan(ctx, from, h.log.Last) {
		if err != nil {
			return err
		}
		if err := decoder.Decode(r.entry, play); err != nil {
			return err
		}
		bar.reach(r.entry.Seq)
		if r.entry.Seq == r.read {
			h.faithful = from == 1 && h.mark != nil && r.agrees()
		}
		if !q.Until.IsZero() && reached.After(q.Until.Add(margin)) {
			break
		}
	}
	return ctx.Err()
}

func (r *replay) onRecord(rec *record.Record) {
	if !r.include(rec.Stored) {
		return
	}
	if st := r.exact[Key(r.reader.Read(rec).Key()).id()]; st != nil {
		found := st.keep(r.describe(r.number, rec))
		found.logged, found.retried = r.entry.Stamp, r.entry.Subject == shardlog.Retry.Subject(r.join.Name, r.number)
	}
}

// onOutcome stops the core at the mark: what lies past it has not happened yet.
func (r *replay) onOutcome(o *state.Outcome) bool {
	if r.entry.Seq > r.read {
		return false
	}
	r.counts.Tally(o)
	st := r.exact[Key(o.Key()).id()]
	if st == nil {
		return true
	}
	o.Unabridge()
	var members []*finding
	for _, m := range o.Members {
		if rec := st.records[place{r.number, m.Position}]; rec != nil {
			members = append(members, rec)
		}
	}
	for _, rec := range members {
		switch seen := &rec.replayed; o.Kind {
		case state.Timeout:
			seen.opened = slices.MinFunc(members, func(a, b *finding) int { return a.arrived().Compare(b.arrived()) }).time()
		case state.Row:
			seen.fate, seen.missing = state.Row, o.Missing()
			seen.rows++
			r.notePartners(rec, o)
		default:
			seen.fate, seen.reason, seen.missing = o.Kind, o.Reason, o.Missing()
		}
	}
	return true
}

func (r *replay) notePartners(rec *finding, row *state.Outcome) {
	partners := &rec.replayed.partners
	for _, m := range row.Members {
		if len(*partners) > mostPartners {
			return
		}
		source := r.join.Sources[m.Source].Name
		if name := source + " " + position(m.Position); source != rec.source && !slices.Contains(*partners, name) {
			*partners = append(*partners, name)
		}
	}
}

// agrees is false if the shard decided by other settings for some of the log.
func (r *replay) agrees() bool {
	return r.counts.Rows == r.mark.Counts.Rows && slices.EqualFunc(r.counts.Sources, r.mark.Counts.Sources, func(a, b mark.SourceCounts) bool {
		return a.Joined == b.Joined && a.Dropped == b.Dropped && a.Dead == b.Dead
	})
}
