package retry

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
)

// candidate is a letter's record, as today's join file reads it.
type candidate struct {
	lane
	item    *shardlog.Item // nil if the record is not to be had
	shard   int
	time    time.Time
	refused bool
}

func (p *pass) examine(ctx context.Context, l *deadletter.Letter) (candidate, error) {
	c := candidate{lane: lane{l.Reason, l.Source}, shard: names.Shard(p.store.Spec.Shards, l.Key...)}
	rec, err := p.record(ctx, l)
	if rec != nil && !p.decode(l, rec) {
		c.refused = true
	} else if rec != nil {
		found := p.reader.Read(rec)
		c.item, c.shard, c.time, c.refused = &shardlog.Item{Record: *rec}, found.Shard, found.Time, found.Reason != ""
	}
	return c, err
}

// decode makes a record of what its letter has as it was published, and reports
// whether today's join file can.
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

// judge puts what can never have been fed first, and what depends on the moment
// last, so that a second run tells the same story as the first.
func (p *pass) judge(c candidate, t *target, e *shardlog.Entry) verdict {
	join := p.store.Spec
	source := join.SourceIndex(c.source)
	switch {
	case c.reason == record.TooLarge:
		return noRecord
	case c.refused && c.reason == record.NoKey:
		return keyless
	case c.refused || source < 0:
		return refused
	case t.fedLetters.has(c.lane, e):
		return fedBefore
	case c.item == nil:
		return trimmed
	case len(shardlog.AppendItem(nil, c.item)) > t.writer.Room():
		return tooLarge
	case c.time.After(p.out.TimeStamp.Add(eventtime.MaxAhead)):
		return future
	case t.mark.Version == format.First && join.Timed() && (c.reason == record.Late || c.reason == record.TimedOut) && c.time.Add(join.Wait(source)).Before(t.mark.Clock):
		return closed
	// A letter does not say whether its record had joined. The counts say whether any had.
	case c.reason == record.Overflow && t.mark.Counts.Source(source).Evicted > 0:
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

// fetch reads from the log a record that was too large for its letter to hold.
func (p *pass) fetch(ctx context.Context, l *deadletter.Letter) (found *record.Record, err error) {
	e, err := p.store.Shard(l.Shard).Next(ctx, l.Seq)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	home, err := p.target(ctx, l.Shard)
	if err != nil {
		return nil, err
	}
	decoder := shardlog.Decoder{Rules: home.mark.Version}
	if l.Reason == record.Invalid && l.Index == 0 {
		// It may be of a whole message from before the rules rose, and a part must not pass for that.
		decoder.Rules = format.First
	}
	err = decoder.Decode(&e, func(event *shardlog.Event) {
		// The stored time tells it from one that took its place in a log made anew.
		if rec := event.Record; rec != nil && rec.Seq == l.Seq && rec.Index == l.Index && rec.Stored.Equal(l.Stored) {
			found = new(*rec)
			found.Header, found.Data = bytes.Clone(rec.Header), bytes.Clone(rec.Data)
		}
	})
	return found, err
}
