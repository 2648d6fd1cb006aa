package router

import (
	"context"
	"fmt"
	"iter"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// copy routes the records of a sourceReader's head.
func (r *router) copy(ctx context.Context, s *sourceReader) (err error) {
	e := s.withExpiry(s.head)
	switch {
	case s.splitsByV1():
		err = r.copyByV1(ctx, s, e)
	case s.table != nil && shardlog.Removes(e, s.table.Table):
		s.cursor.Index = 0
		err = r.place(ctx, s, r.unpacker.Whole(e, s.source))
	case shardlog.IsMarker(e):
		r.keyless().filter(s)
	case s.decoder != nil:
		err = r.copyDecoded(ctx, s, r.unpacker.Whole(e, s.source))
	case s.readsBucket():
		s.cursor.Index = 0
		err = r.place(ctx, s, r.unpacker.Value(e, s.source))
	default:
		err = r.placeAll(ctx, s, r.unpacker.Records(e, s.source))
	}
	if err != nil {
		return err
	}
	if r.OnNeverHad != nil {
		for _, field := range r.reader.NeverHad(spec.InputIndex(r.Spec, s.source)) {
			r.OnNeverHad(s.source, field)
		}
	}
	return s.take(ctx)
}

// placeAll routes the records of one message.
func (r *router) placeAll(ctx context.Context, s *sourceReader, records iter.Seq[*record.Record]) error {
	s.cursor.Index = 0
	for rec := range records {
		if err := r.place(ctx, s, rec); err != nil {
			return err
		}
	}
	return nil
}

// place routes what each makes of a record, and moves the cursor past it. One that is
// left out is counted in its own shard, whose cursor so decides what a router with
// another where does with it.
func (r *router) place(ctx context.Context, s *sourceReader, whole *record.Record) error {
	first := s.cursor.Index
	for rec := range r.reader.Each(whole) {
		if err := r.deal(ctx, s, rec, r.reader.Locate(rec), ""); err != nil {
			return err
		}
	}
	if s.cursor.Index == first {
		r.keyless().filter(s)
		s.cursor.Index++
	}
	return nil
}

// deal gives a record to the shards that are to have it. A table's change takes an
// index for each shard, since a bundle may be sent between two copies.
func (r *router) deal(ctx context.Context, s *sourceReader, rec *record.Record, found *record.Reading, fault string) error {
	first := s.cursor.Index
	if s.table == nil {
		if err := r.give(ctx, s, r.outlets[found.Shard], rec, found, fault); err != nil {
			return err
		}
		s.cursor.Index++
		return nil
	}
	for shard, o := range r.outlets {
		if shard != found.Shard && (found.Ignored() || !found.Reaches(shard)) {
			continue
		}
		s.cursor.Index = first + uint32(shard)
		if err := r.give(ctx, s, o, rec, found, fault); err != nil {
			return err
		}
	}
	s.cursor.Index = first + uint32(len(r.outlets))
	return nil
}

func (r *router) give(ctx context.Context, s *sourceReader, o *outlet, rec *record.Record, found *record.Reading, fault string) error {
	if found.Ignored() {
		o.filter(s)
		return nil
	}
	return r.add(ctx, s, o, rec, fault)
}

// filter counts what is at a reader's cursor as left out.
func (o *outlet) filter(s *sourceReader) {
	if o.awaits(s) {
		o.writer.Filter(s.source)
	}
}

// copyDecoded routes a body that is not JSON. One that cannot be decoded goes as it is.
//
// The next router may have another descriptor, and reads again for the shards that
// are behind. It must not make a record of what is a dead letter, nor the reverse.
func (r *router) copyDecoded(ctx context.Context, s *sourceReader, rec *record.Record) error {
	decoded, undecodable := s.decoder.Decode(rec.Data)
	switch {
	case undecodable == nil:
		rec.Data, s.cursor.Index = decoded, 0
		return r.place(ctx, s, rec)
	case s.head.Seq < s.cursor.Floor:
		return nil // some shard has it, as the one or the other
	}
	if s.table != nil {
		s.cursor.Index = 0
	}
	fault := undecodable.Error()
	err := r.deal(ctx, s, rec, r.reader.ReadRefused(rec, record.Invalid, fault), fault)
	s.tellAll = true
	return err
}

// keyless returns the outlet for what has no key.
func (r *router) keyless() *outlet { return r.outlets[names.Shard[string](len(r.outlets))] }

// awaits reports whether what is at a reader's cursor is to be given to the outlet
// now. If not, a later pass brings it, or an earlier one has.
func (o *outlet) awaits(s *sourceReader) bool {
	return !o.full() && !s.cursor.Before(o.writer.Cursors[s.name])
}

// add puts the record at a reader's cursor in an outlet's next bundle.
func (r *router) add(ctx context.Context, s *sourceReader, o *outlet, rec *record.Record, fault string) error {
	item := shardlog.Item{Record: *rec, Fault: fault, Ahead: s.ahead()}
	item.Origin = r.originOf(s, rec)
	if !o.awaits(s) || o.add(s, &item) {
		return nil
	}
	if err := r.send(ctx); err != nil || o.add(s, &item) {
		return err
	}
	item.Header, item.Data = nil, nil
	item.Fault = fmt.Sprintf("the record of %d bytes does not fit in the shard's log with its subject and headers: it is at sequence %d of stream %s",
		len(rec.Data), s.head.Seq, s.origin.Stream)
	if !o.add(s, &item) {
		return fmt.Errorf("messages of %d bytes are too small to route anything: raise the server's max_payload", r.MaxMessage)
	}
	return nil
}
