package match

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/record/expr"
	"github.com/jetjoin/jetjoin/internal/version"
)

// slidingFold is a fold's value over a span of one key's records, as the span moves on from one anchor's window to
// the next. Each record is folded once and merged a few times, however many rows it is in.
//
// A running value can take a record, but cannot give one back. So the span is kept in two parts. In the older
// part, each record has the value of itself and all after it in that part, and leaves without a trace. The
// newer part has one value for all, and becomes the older part when that is used up.
type slidingFold struct {
	fold   *expr.Fold
	source int
	span   clock.Span

	older, newer []foldedRecord // each in order of time
	ofNewer      expr.Running
	// failed is the latest time of a record whose value could not be taken or merged. A row that
	// may have that record goes over its records, which finds the same failure, or none.
	failed int64

	arrivals uint64
	result   expr.Running
	record   []byte // scratch
}

type foldedRecord struct {
	time  int64
	value expr.Running
}

// Running implements [record.RunningMatch] for a row with very many records, which the key's next row mostly shares.
func (v rowValues) Running(source int, fold *expr.Fold) *expr.Running {
	o := v.o
	if !o.Abridged || fold.Grows() || o.rules != version.Newest {
		return nil
	}
	m, a := o.abridgedBy, refOf(o.Members[anchor])
	window, s := m.window(m.store.Slot(a), source), m.hotKeys.of(a).sliding(source, fold)
	if window.From < s.span.From || window.To < s.span.To || window.From > s.span.To {
		*s = slidingFold{fold: fold, source: source, span: clock.Span{From: window.From, To: window.From - 1}, failed: clock.Never}
	}
	m.store.Ascend(m.hotKeys.tree(a, source), clock.Span{From: s.span.To + 1, To: window.To}, func(r records.Ref) bool {
		m.hotKeys.folded++
		s.push(m.store.Slot(r).Time, m.store.Contents(r))
		return true
	})
	s.span = window
	return s.value()
}

func (s *slidingFold) push(t int64, held records.Contents) {
	data, own := held.Data, foldedRecord{time: t}
	if len(held.Computed) > 0 {
		s.record = record.AppendWithComputed(s.record[:0], data, held.Computed)
		data = s.record
	}
	if s.fold.Take(expr.JSON(data)) != nil || s.fold.Admits(&own.value) != nil {
		s.failed = t
		return
	}
	s.arrivals++
	s.fold.Add(&own.value, expr.Rank{Time: t, Arrival: s.arrivals})
	s.newer = append(s.newer, own)
	s.merge(&s.ofNewer, &own.value, t)
}

// merge is [expr.Fold.Merge] for values whose records are no later than t.
func (s *slidingFold) merge(into, other *expr.Running, t int64) {
	if s.fold.Merge(into, other) != nil {
		*into, s.failed = expr.Unknown(), max(s.failed, t)
	}
}

// value drops the records before the span, and returns the value of the others, or nil.
func (s *slidingFold) value() *expr.Running {
	for {
		for len(s.older) > 0 && s.older[0].time < s.span.From {
			s.older = s.older[1:]
		}
		if len(s.newer) == 0 || s.newer[0].time >= s.span.From {
			break
		}
		s.older, s.newer, s.ofNewer = s.newer, nil, expr.Running{}
		for i := len(s.older) - 2; i >= 0; i-- {
			s.merge(&s.older[i].value, &s.older[i+1].value, s.older[i].time)
		}
	}
	s.result.Clear()
	if len(s.older) > 0 && s.fold.Merge(&s.result, &s.older[0].value) != nil || s.fold.Merge(&s.result, &s.ofNewer) != nil ||
		s.failed >= s.span.From || !s.result.Known() || s.result.DependsOnOrder() {
		return nil
	}
	return &s.result
}

// sliding returns the key's slidingFold of a fold, which it adds if need be.
func (k *hotKey) sliding(source int, fold *expr.Fold) *slidingFold {
	for _, s := range k.folds {
		if s.fold == fold {
			return s
		}
	}
	k.folds = append(k.folds, &slidingFold{fold: fold, source: source, span: clock.Empty()})
	return k.folds[len(k.folds)-1]
}

// noteEntered has each fold start anew that has gone past the time of a record that begins to wait.
func (k *hotKey) noteEntered(rec *records.Slot) {
	for _, s := range k.folds {
		if s.source == int(rec.Source) && s.span.Has(rec.Time) {
			s.span = clock.Empty()
		}
	}
}

// noteLeft keeps each fold from serving a window that a record was in, which waits no more.
func (k *hotKey) noteLeft(rec *records.Slot) {
	for _, s := range k.folds {
		if s.source == int(rec.Source) && s.span.Has(rec.Time) {
			s.span.From = rec.Time + 1
		}
	}
}
