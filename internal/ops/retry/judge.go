package retry

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/parse/eventtime"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// candidate is a letter's record or row, as today's join file reads it.
type candidate struct {
	category
	item  *shardlog.Item // nil if the record is not to be had
	row   bool
	shard int
	time  time.Time
	// unfit is the reason why the current join file cannot take the record, or the verdict fed if it can.
	unfit verdict
}

func (p *pass) examine(ctx context.Context, l *deadletter.Letter) (candidate, error) {
	join := p.store.Spec
	c := candidate{category: category{l.Reason, l.Source}, shard: p.store.Topology().ShardOf(l.Key...)}
	source := spec.InputIndex(join, l.Source)
	switch {
	case l.OfViewRow(len(join.Sources)):
		c.unfit = viewRow
		return c, nil
	case spec.KindOf(join, source).IsTable():
		// A table forgets a key that is deleted, so nothing can tell that a change is still the latest.
		c.unfit = tableChange
		return c, nil
	case l.OfRow(len(join.Sources)):
		return p.examineRow(ctx, l)
	}
	rec, err := p.record(ctx, l)
	if rec == nil {
		return c, err
	}
	switch complete, err := p.restoreHeaders(ctx, l, rec); {
	case err != nil:
		return c, err
	case !complete:
		c.unfit = noHeader
	case !p.decode(l, rec):
		c.unfit = refused
	case record.IsUndecodable(l.Detail) && join.Sources[source].Each != spec.Each{}:
		c.unfit = unsplit
	default:
		rec = p.reader.Hold(rec)
		found := p.reader.Read(rec)
		c.item, c.shard, c.time = &shardlog.Item{Record: *rec}, found.Shard, found.Time
		if found.Reason != "" {
			c.unfit = refused
		} else if found.Filtered {
			c.unfit = filtered
		}
	}
	return c, nil
}

// examineRow keeps a row's records together, so that they match no other record and repeat no row.
func (p *pass) examineRow(ctx context.Context, l *deadletter.Letter) (candidate, error) {
	join, records := p.store.Spec, l.RowRecords()
	complete, err := p.restoreRowHeaders(ctx, l, records)
	c := candidate{category: category{l.Reason, l.Source}, item: new(shardlog.RowItem(records)), row: true, shard: l.Shard}
	if len(l.Key) > 0 { // the join may have grown since
		c.shard = p.store.Topology().ShardOf(l.Key...)
	}
	if !complete {
		c.unfit = noHeader
		return c, err
	}
	if len(records) == 0 {
		c.unfit = noRow
	}
	if spec.FormOf(join) == spec.FormWindow { // the one record is the window itself
		return c, nil
	}
	if join.Match == spec.MatchCollect { // its row stands or falls with the first alone
		records = records[:min(len(records), 1)]
	}
	for i := range records {
		if p.reader.Read(&records[i]).Filtered {
			c.unfit = filtered
		}
	}
	return c, nil
}

// decode decodes rec.Data in place, if the letter holds a body that could not be decoded the first time. It
// returns false if the current join file cannot decode the body either.
func (p *pass) decode(l *deadletter.Letter, rec *record.Record) bool {
	if !record.IsUndecodable(l.Detail) {
		rec.Data = jsonscan.TrimMark(rec.Data)
		return true
	}
	decoder := p.decoders[l.Source]
	if decoder == nil {
		return false
	}
	decoded, err := decoder.Decode(rec.Data)
	rec.Data = decoded
	return err == nil
}

// judge decides whether to feed a letter, or why to skip it. It checks permanent reasons first, and reasons
// that can change with time last, so that a second run reports the same reasons as the first.
func (p *pass) judge(c candidate, t *target, e *shardlog.Entry) verdict {
	join := p.store.Spec
	source := join.SourceIndex(c.source)
	switch {
	case c.reason == record.TooLarge && c.unfit != viewRow:
		return noRecord
	case spec.FormOf(join) == spec.FormWindow && (c.reason == record.Late || c.reason == record.TimedOut):
		return windowClosed
	case c.unfit == refused && c.reason == record.NoKey:
		return keyless
	case c.unfit != fed && c.unfit != filtered && c.unfit != noHeader:
		return c.unfit
	case source < 0:
		return refused
	case t.fedLetters.has(c.category, e):
		return fedBefore
	case c.unfit != fed:
		return c.unfit
	case c.item == nil:
		return trimmed
	case len(shardlog.AppendItem(nil, c.item)) > t.writer.Room():
		return tooLarge
	case c.time.After(p.out.TimeStamp.Add(eventtime.MaxAhead)):
		return future
	case c.reason == record.Duplicate && p.options.Reason != record.Duplicate:
		return mayDisplace
	case !t.fedLetters.hasRoom(c.category) && !p.options.AbandonSkipped:
		return tooMixed
	// A letter does not say whether its record had joined. The counts say whether any had.
	case c.reason == record.Overflow && !c.row && t.mark.Counts.Source(source).Evicted > 0:
		if p.options.Reason == record.Overflow {
			return fedAtRisk
		}
		return mayRepeat
	}
	return fed
}

// record returns a letter's record as it was first published, or nil.
func (p *pass) record(ctx context.Context, l *deadletter.Letter) (*record.Record, error) {
	switch {
	case l.Reason == record.TooLarge:
		return nil, nil
	case len(l.Records) > 0:
		return p.fetch(ctx, l)
	}
	rec := &record.Record{Source: l.Source, Subject: l.Subject, Header: record.AppendHeader(nil, l.Headers), Stored: l.Stored, Data: l.Record}
	if l.Record == nil {
		rec.Data = l.Raw
	}
	return rec, nil
}

// fetch reads from the log a record that its letter does not hold whole.
func (p *pass) fetch(ctx context.Context, l *deadletter.Letter) (found *record.Record, err error) {
	log := p.store.Shard(p.store.Topology().Holder(l.Shard, l.Seq))
	if shardlog.IsPassed(record.Position{Index: l.Index}) {
		return fetchPassed(ctx, log, l)
	}
	e, err := log.Next(ctx, l.Seq)
	if errors.Is(err, natsx.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	decoder := shardlog.Decoder{Rules: splitBy(l)}
	err = decoder.Decode(&e, func(event *shardlog.Event) {
		// The stored time tells the record from another that has the same place in a log that was made anew.
		if rec := event.Record; rec != nil && rec.Seq == l.Seq && rec.Index == l.Index && rec.Stored.Equal(l.Stored) {
			found = new(*rec)
			found.Header, found.Data = bytes.Clone(rec.Header), bytes.Clone(rec.Data)
		}
	})
	return found, err
}
