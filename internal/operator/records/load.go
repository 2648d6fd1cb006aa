package records

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// These methods are [Waiting.Load] for a caller that looks at only one end of a span. If each record brought all of
// its key back, a few busy keys would go to the disk and back without end. They load records of one time together.

// LoadFirst brings to memory the earliest record in a span, of a source and of the key of r.
func (w *Waiting) LoadFirst(r Ref, source int, span clock.Span) {
	if !w.mayBeCold(source, span) {
		return
	}
	if hot := w.Store.FirstFrom(w.hotTree(r, source), span.From); hot != None {
		span.To = min(span.To, w.Slot(hot).Time)
	}
	if t, found := w.firstCold(r, source, span); found {
		w.Load(r, Only(source), clock.Around(t, 0))
	}
}

// LoadLatest is LoadFirst for the latest record.
func (w *Waiting) LoadLatest(r Ref, source int, span clock.Span) {
	if !w.mayBeCold(source, span) {
		return
	}
	if hot := w.Store.Latest(w.hotTree(r, source), span); hot != None {
		span.From = w.Slot(hot).Time
	}
	latest, found := w.firstCold(r, source, span)
	if !found {
		return
	}
	// The cold part can only seek forwards, so each round halves the time in which a later record may be.
	for found {
		var next int64
		if next, found = w.firstCold(r, source, clock.Span{From: latest + 1, To: span.To}); found {
			latest = next
			middle := next + int64(uint64(span.To-next)/2) + 1
			if later, has := w.firstCold(r, source, clock.Span{From: middle, To: span.To}); has {
				latest = later
			} else {
				span.To = middle - 1
			}
		}
	}
	w.Load(r, Only(source), clock.Around(latest, 0))
}

// LoadNeighbours brings to memory the records of the key and source of r that have its time, or the time before or after.
func (w *Waiting) LoadNeighbours(r Ref) {
	if w.spilled.Records == 0 {
		return
	}
	source, t := int(w.Slot(r).Source), w.Slot(r).Time
	w.Load(r, Only(source), clock.Around(t, 0))
	w.LoadLatest(r, source, clock.Span{From: clock.Never, To: t - 1})
	w.LoadFirst(r, source, clock.Span{From: t + 1, To: clock.Forever})
}

// Descend is [Store.Descend] for a source's records with the key of r, in both parts. It loads ever longer stretches
// of time, for as long as visit goes on.
func (w *Waiting) Descend(r Ref, source int, span clock.Span, visit func(Ref) bool) {
	for length := int64(time.Millisecond); w.mayBeCold(source, span); length *= 2 {
		w.LoadLatest(r, source, span)
		latest := w.Store.Latest(w.hotTree(r, source), span)
		if latest == None {
			return
		}
		stretch := clock.Span{From: w.Slot(latest).Time - min(length, w.Slot(latest).Time-span.From), To: w.Slot(latest).Time}
		if w.Load(r, Only(source), stretch); !w.Store.Descend(w.hotTree(r, source), stretch, visit) {
			return
		}
		span.To = stretch.From - 1
	}
	w.Store.Descend(w.Index.Find(r, w.trees)[source], span, visit)
}

func (w *Waiting) mayBeCold(source int, span clock.Span) bool {
	own := &w.spilled.BySource[source]
	return own.Records > 0 && span.From <= min(span.To, own.Latest)
}

// hotTree returns the tree of a source's records with the key of r, which need not have been identified.
func (w *Waiting) hotTree(r Ref, source int) Ref {
	clear(w.trees)
	return w.Index.ofKey(w.Store.Key(r), w.trees)[source]
}

// firstCold returns the earliest time in a span that a spilled record has, of a source and of the key of r.
func (w *Waiting) firstCold(r Ref, source int, span clock.Span) (t int64, found bool) {
	w.key, w.sub = append(append(w.key[:0], byte(source)), w.Store.Key(r)...), cold.AppendTime(w.sub[:0], span.From)
	for _, timers := range [...]*Timers{&w.Deadlines, &w.Holds} {
		if !timers.anyCold() || !w.mayBeCold(source, span) {
			continue
		}
		if e, has := timers.space.Seek(w.key, w.sub); has && cold.Time(e.Sub) <= span.To {
			span.To, found = cold.Time(e.Sub), true
		}
	}
	return span.To, found
}
