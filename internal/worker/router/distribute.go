package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/worker/router/reader"
)

// distributor splits messages into records, and adds each record to the next bundle of the shards that are to have it.
type distributor struct {
	*Config
	readers  *reader.Set
	writers  shardWriters
	changes  changeOrder
	records  *record.Reader
	unpacker shardlog.Unpacker
	bare     record.Record // scratch
	// flush sends the bundles, when one has no room for a record.
	flush func(context.Context) error
}

// routeHead routes the records of a reader's head, and takes the head.
func (d *distributor) routeHead(ctx context.Context, s reader.Reader) (err error) {
	e := s.Message()
	_, isBucket := s.Kind.(*reader.Bucket)
	switch {
	case splitsByV1(s.State):
		err = d.routeByV1(ctx, s, e)
	case s.Table != nil && shardlog.Removes(e, s.Table):
		s.Cursor.Index = 0
		err = d.routeRecord(ctx, s, d.unpacker.Whole(e, s.Input))
	case shardlog.IsMarker(e):
		d.keyless().filter(s.State)
	case s.Decoder != nil:
		err = d.routeDecoded(ctx, s, d.unpacker.Whole(e, s.Input))
	case isBucket:
		s.Cursor.Index = 0
		err = d.routeRecord(ctx, s, d.unpacker.Value(e, s.Input))
	default:
		err = d.routeAll(ctx, s, d.unpacker.Records(e, s.Input))
	}
	if err != nil {
		return err
	}
	if d.OnNeverHad != nil {
		for _, field := range d.records.NeverHad(spec.InputIndex(d.Spec, s.Input)) {
			d.OnNeverHad(s.Input, field)
		}
	}
	return s.Take(ctx)
}

// routeAll routes the records of one message.
func (d *distributor) routeAll(ctx context.Context, s reader.Reader, records iter.Seq[*record.Record]) error {
	s.Cursor.Index = 0
	for rec := range records {
		if err := d.routeRecord(ctx, s, rec); err != nil {
			return err
		}
	}
	return nil
}

// routeRecord routes the records that the setting each makes of one record, and moves the cursor past them.
// A record that where leaves out is counted in its own shard. That shard's cursor then passes the
// record, so a later router with another where does not route it after all.
func (d *distributor) routeRecord(ctx context.Context, s reader.Reader, whole *record.Record) error {
	first := s.Cursor.Index
	for rec := range d.records.Each(whole) {
		if err := d.addToShards(ctx, s, rec, d.records.Locate(rec), ""); err != nil {
			return err
		}
	}
	if s.Cursor.Index == first {
		d.keyless().filter(s.State)
		s.Cursor.Index++
	}
	return nil
}

// addToShards adds a record to the next bundle of each shard that needs it. For a table's change, the cursor's
// Index advances once for each shard, so that the cursor is exact even if bundles are sent when only some
// shards have the change.
func (d *distributor) addToShards(ctx context.Context, s reader.Reader, rec *record.Record, found *record.Reading, fault string) error {
	first := s.Cursor.Index
	if s.Table == nil {
		if err := d.addOrFilter(ctx, s, d.writers[found.Shard], rec, found, fault); err != nil {
			return err
		}
		s.Cursor.Index++
		return nil
	}
	for _, w := range d.changes.writers {
		shard := w.number
		if shard != found.Shard && (found.Ignored() || !found.Reaches(shard)) {
			continue
		}
		s.Cursor.Index = first + uint32(shard%d.changes.steps)
		var err error
		if found.BareFor(shard) {
			d.bare = record.Record{Source: rec.Source, Subject: rec.Subject, Stored: rec.Stored, Data: record.AppendBareKey(d.bare.Data[:0], found.RawKey)}
			err = d.add(ctx, s, w, &d.bare, "")
		} else {
			err = d.addOrFilter(ctx, s, w, rec, found, fault)
		}
		if err != nil {
			return err
		}
		d.changes.pass(w, s.State)
	}
	s.Cursor.Index = first + uint32(d.changes.steps)
	return nil
}

func (d *distributor) addOrFilter(ctx context.Context, s reader.Reader, w *shardWriter, rec *record.Record, found *record.Reading, fault string) error {
	if found.Ignored() {
		w.filter(s.State)
		return nil
	}
	return d.add(ctx, s, w, rec, fault)
}

// routeDecoded routes a body that is not JSON. A body that cannot be decoded goes as it is, to become a dead letter.
//
// The next router may have a different Protobuf descriptor, and will read some messages again for the shards
// that are behind. A message that one router made a dead letter must not become a record under the next
// router, nor the reverse. So the cursor lists such dead letters until every shard has passed them.
func (d *distributor) routeDecoded(ctx context.Context, s reader.Reader, rec *record.Record) error {
	decoded, undecodable := s.Decoder.Decode(rec.Data)
	switch {
	case s.Cursor.Undecoded.Has(s.Head.Seq):
		undecodable = cmp.Or(undecodable, errUndecodedEarlier)
	case undecodable == nil:
		rec.Data, s.Cursor.Index = decoded, 0
		return d.routeRecord(ctx, s, rec)
	case s.Head.Seq < s.Cursor.Floor:
		return nil // some shard has the message already, as a record or as a dead letter
	case s.Cursor.Undecoded.Full() && s.Head.Seq >= s.Cursor.Undecoded.End():
		if err := d.flush(ctx); err != nil {
			return err
		}
		s.Cursor.Undecoded = "" // even if a full log has missed them, which must not hold up the other shards
	}
	if s.Cursor.Undecoded = s.Cursor.Undecoded.Append(s.Head.Seq); s.Table != nil {
		s.Cursor.Index = 0
	}
	fault := undecodable.Error()
	err := d.addToShards(ctx, s, rec, d.records.ReadRefused(rec, record.Invalid, fault), fault)
	s.TellAll()
	return err
}

var errUndecodedEarlier = errors.New(record.Undecodable + " by the settings that first read it: run worker retry")

// keyless returns the writer of the shard that gets what has no key.
func (d *distributor) keyless() *shardWriter { return d.writers[names.Shard[string](len(d.writers))] }

// add puts the record at a reader's cursor in a shard's next bundle.
func (d *distributor) add(ctx context.Context, s reader.Reader, w *shardWriter, rec *record.Record, fault string) error {
	item := shardlog.Item{Record: *rec, Fault: fault, Ahead: d.readers.IsAhead(s.State)}
	// The forwarder uses origins to recognise a row that is made again after a restore. Nothing else needs
	// them, and those of tables serve only their dead letters.
	if d.Spec.Output.Dead != "" || d.Spec.Output.Subject != "" && s.Table == nil {
		item.Origin = s.RecordOrigin(rec.Data)
	}
	if !w.awaits(s.State) || w.add(s, &item) {
		return nil
	}
	if err := d.flush(ctx); err != nil || w.add(s, &item) {
		return err
	}
	item.Header, item.Data = nil, nil
	item.Fault = fmt.Sprintf("the record of %d bytes does not fit in the shard's log with its subject and headers: it is at sequence %d of stream %s",
		len(rec.Data), s.Head.Seq, s.Origin.Stream)
	if !w.add(s, &item) {
		return fmt.Errorf("messages of %d bytes are too small to route anything: raise the server's max_payload", d.MaxMessage)
	}
	return nil
}
