package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
)

// searchLetters reads the dead letters of every shard. It cannot stop at the option Until, because
// a letter may be stored any time after its record.
func (q *search) searchLetters(ctx context.Context) error {
	name := q.store.Spec.Name
	out, err := q.store.NATS.Stream(names.OutStream(name)).Info(ctx)
	if err != nil {
		return err
	}
	q.lettersSince = out.State.FirstTime
	// The stream's first message may be an idle shard's mark, which can be older than any letter
	// that is still kept.
	age := output.AgeLimit(&out.Config)
	if expired := out.TimeStamp.Add(-age); age > 0 && expired.After(q.lettersSince) {
		q.lettersSince = expired
	}

	span := natsx.Span{Stream: out.Config.Name, Filter: names.DeadLetters(name), From: out.State.FirstSeq, To: out.State.LastSeq}
	if !q.Since.IsZero() {
		first, err := q.store.NATS.Stream(span.Stream).Since(ctx, q.Since)
		if errors.Is(err, natsx.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		span.From = first.Seq
	}
	bar := startProgress(q.Progress, "dead letters", span.From, span.To)
	defer bar.finish()
	for e, err := range q.store.NATS.Scan(ctx, span) {
		if err != nil {
			return err
		}
		l, err := deadletter.Decode(e.Data)
		if err != nil {
			return fmt.Errorf("message %d of stream %s: %w", e.Seq, span.Stream, err)
		}
		q.noteLetter(l)
		bar.reach(e.Seq)
	}
	return nil
}

func (q *search) noteLetter(l *deadletter.Letter) {
	st := q.storyOfLetter(l)
	switch {
	case !q.concerns(l.Source), l.OfViewRow(len(q.store.Spec.Sources)):
		return
	case len(l.Row) > 0 && spec.FormOf(q.store.Spec) == spec.FormWindow:
		if st != nil {
			st.windows.noteLetter(l)
		}
		return
	case l.OfRow(len(q.store.Spec.Sources)):
		if st != nil {
			q.noteRowLetter(st, l)
		}
		return
	}
	if st != nil {
		// A letter for something too large to store points to its records: those of the row, or its
		// own.
		for _, p := range l.Records {
			if rec := st.records[q.placeOf(l.Shard, record.Position{Seq: p.Seq, Index: p.Index})]; rec != nil {
				rec.letter = l
			}
		}
	}
	if !q.include(l.Stored) {
		return
	}
	rec := &record.Record{
		Position: record.Position{Seq: l.Seq, Index: l.Index}, Source: l.Source, Subject: l.Subject,
		Header: record.AppendHeader(nil, l.Headers), Stored: l.Stored, Data: l.Record,
	}
	if l.Record == nil {
		rec.Data = l.Raw
	}
	l.Record, l.Raw = nil, nil // a story keeps only an excerpt

	if st != nil {
		st.keep(q.describe(l.Shard, rec)).letter = l
	}
	if len(l.Key) > 0 {
		q.noteAlike(l.Key, fmt.Sprintf("is dead (%s) in %s", l.Reason, l.Source))
		return
	}
	for _, st := range q.stories {
		if st.key.mentionedIn(string(rec.Data)) {
			st.hint(fmt.Sprintf("a record of %s that has no key mentions this one, and is dead (%s): %s: %s", l.Source, l.Reason, l.Detail, excerpt(rec.Data)))
		}
	}
}

// noteRowLetter attaches the dead letter of a row to each of the row's records. The records
// themselves are not dead.
func (q *search) noteRowLetter(st *story, l *deadletter.Letter) {
	records := l.RowRecords()
	l.Row = nil // a story keeps only excerpts
	for i, p := range l.Records {
		at := q.placeOf(l.Shard, record.Position{Seq: p.Seq, Index: p.Index})
		found := st.records[at]
		if found == nil && i < len(records) && q.include(records[i].Stored) {
			records[i].Position = at.Position
			found = st.keep(q.describe(l.Shard, &records[i]))
		} else if found == nil && i == 0 && q.include(l.Stored) {
			found = st.keep(&finding{place: at, source: l.Source, stored: l.Stored})
		}
		if found != nil && len(found.rowLetters) <= mostPartners && !slices.Contains(found.rowLetters, l) {
			found.rowLetters = append(found.rowLetters, l)
		}
	}
}
