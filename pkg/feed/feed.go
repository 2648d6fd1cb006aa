// Package feed publishes records to a join from a Go program.
package feed

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ingest/publish"
	"github.com/jetjoin/jetjoin/internal/parse/jsonscan"
	settings "github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// Options adjust a [Feeder]. The zero value is fine.
type Options struct {
	// Pack is the most records in one message; by default 1. Packing is many times faster. The
	// records of one call to Publish are packed by shard and source, so one source's records may
	// overtake another source's, though never where that would change a row.
	Pack int
	// NoCreate makes New fail where it would create a missing stream.
	NoCreate bool
	// Logger is told about retries, and about a short duplicate window. By default
	// nothing is logged.
	Logger *slog.Logger
}

// Record is one JSON object of one source, or one change to a table. With format text or protobuf,
// Data is a body in that format, which is published as it is and never packed.
//
// A change removes its key if the table's delete_when is true for the change, or if the table's
// where is not. A change with no Data and the key in its Header also removes the key, except in
// protobuf, where empty Data is a valid message.
type Record struct {
	// Source is the name of a source or a table.
	Source string
	Data   []byte
	// Header may be nil. A record with headers is never packed. Set Nats-Msg-Id to have a record
	// stored once even if it is published twice. Sources share streams, so include the source's
	// name in the id, or a record may be dropped as a repeat of its partner.
	Header nats.Header
}

// Feeder publishes records to the shards that their keys belong to or, for a
// join with from, to the sources' own subjects. A change to a table that is copied goes
// to every shard. It is safe for concurrent use.
type Feeder struct {
	spec      *join.Spec
	publisher *publish.Publisher
	packing   sync.Mutex
}

// New returns a Feeder for a join, and creates the join's streams if they are
// missing. It fails if the join exists with other fixed settings than spec's.
func New(ctx context.Context, js jetstream.JetStream, spec *join.Spec, options Options) (*Feeder, error) {
	publisher, err := publish.New(ctx, js, spec, publish.Options(options))
	if err != nil {
		return nil, err
	}
	return &Feeder{spec: spec, publisher: publisher}, nil
}

// MaxRecord is how many bytes a record may have, with its headers: a little
// less than the server's max_payload.
func (f *Feeder) MaxRecord() int { return f.publisher.MaxRecord() }

// Publish returns nil once JetStream has stored all the records. Give it many records at a time: it
// does not wait for one to be stored before it sends the next.
//
// It retries through elections and lost connections until ctx ends. If a reply is lost, the record
// is still stored only once, provided that the retry comes within the stream's duplicate window.
// That window is two minutes, unless the server's limit is lower. A retried record may be stored
// after later records. In a join with from, any record may also be stored after later records that
// go to another stream.
//
// A table's change is stored after the records before it and before the records after it, and one
// key's changes are stored in order. Each of those steps waits for the server. In a view, only each
// key's changes keep their order, so that changes to different tables can be packed side by side.
//
// Nothing is sent if a source is unknown, follows a bucket or another join, or has a record that is
// too large. After any other error, some of the records may be stored, and a table's change may
// have reached only some shards: publish that change again. Data that the join cannot use is not an
// error here: it becomes a dead letter.
func (f *Feeder) Publish(ctx context.Context, records ...Record) error {
	limit := f.MaxRecord()
	for i, rec := range records {
		if err := check(f.spec, &rec); err != nil {
			return err
		}
		size := len(rec.Data)
		if len(rec.Header) > 0 {
			size += (&nats.Msg{Header: rec.Header}).Size()
		}
		if size > limit {
			return fmt.Errorf("record %d of %d has %d bytes, and at most %d fit in a message: %w", i+1, len(records), size, limit, nats.ErrMaxPayload)
		}
	}
	return f.publisher.Deliver(ctx, f.pack(records))
}

func (f *Feeder) pack(records []Record) publish.Batch {
	f.packing.Lock()
	defer f.packing.Unlock()
	for i, rec := range records {
		f.publisher.Packer.Add(&publish.Record{Source: rec.Source, Data: rec.Data, Header: rec.Header}, len(records)-1-i)
	}
	return f.publisher.Packer.Take()
}

func check(spec *join.Spec, rec *Record) error {
	input := settings.InputIndex(spec, rec.Source)
	switch {
	case input < 0:
		return settings.NoInput(spec, rec.Source)
	case input >= len(spec.Sources) && !spec.Routed() && jsonscan.ShapeOf(jsonscan.TrimMark(rec.Data), false) != jsonscan.Whole:
		return fmt.Errorf("a record of table %s is an array or several lines, which only one shard would get: give each change a Record of its own", rec.Source)
	}
	return settings.CheckFed(spec, input)
}

// Close frees the Feeder's subscription for replies. The connection stays open.
func (f *Feeder) Close() { f.publisher.Close() }
