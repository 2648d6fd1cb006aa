// Package feed publishes records to a join from a Go program.
package feed

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/engine/joinfile"
	"github.com/jetjoin/jetjoin/internal/engine/jsonscan"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	settings "github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// Options adjust a [Feeder]. The zero value is fine.
type Options struct {
	// Pack is the most records in one message; by default 1. Packing is many times
	// faster. The records of one call to Publish are packed by shard and source, so
	// one source's may overtake another's, though never where that changes a row.
	Pack int
	// NoCreate makes New fail where it would create a missing stream.
	NoCreate bool
	// Logger is told about retries, and about a short duplicate window. By default
	// nothing is logged.
	Logger *slog.Logger
}

// Record is one JSON object of one source, or one change to a table. With format text
// or protobuf, Data is a body in that format, which is published as it is and never packed.
//
// A change removes its key if the table's delete_when is true for it, or if it has no
// Data and the key is in its Header.
type Record struct {
	// Source is the name of a source or a table.
	Source string
	Data   []byte
	// Header may be nil. A record with headers is never packed. Set Nats-Msg-Id
	// to have a record that is published twice stored once. Sources share streams,
	// so put the source's name in it, or a record is taken for its partner.
	Header nats.Header
}

// Feeder publishes records to the shards that their keys belong to or, for a
// join with from, to the sources' own subjects. A change to a table that is copied goes
// to every shard. It is safe for concurrent use.
type Feeder struct {
	store  *store.Store
	async  jetstream.JetStream
	logger *slog.Logger

	mu     sync.Mutex
	packer packer
}

// New returns a Feeder for a join, and creates the join's streams if they are
// missing. It fails if the join exists with other fixed settings than spec's.
func New(ctx context.Context, js jetstream.JetStream, spec *join.Spec, options Options) (*Feeder, error) {
	if err := joinfile.CheckLive(spec); err != nil {
		return nil, err
	}
	reader, err := record.NewReader(spec)
	if err != nil {
		return nil, err
	}
	logger, access := slog.New(slog.DiscardHandler), store.Create
	if options.Logger != nil {
		logger = term.Throttle(options.Logger)
	}
	if options.NoCreate {
		access = store.Check
	}
	s, err := store.Await(ctx, js, spec, access, logger)
	if err != nil {
		return nil, err
	}
	s.AdviseOnWindow(ctx, logger)
	// The caller's may have no timeout, and would then wait for ever for a lost reply.
	async, err := jetstream.New(js.Conn(), jetstream.WithPublishAsyncTimeout(replyTimeout), jetstream.WithPublishAsyncMaxPending(1<<20))
	if err != nil {
		return nil, err
	}
	return &Feeder{store: s, async: async, logger: logger, packer: packer{
		spec: spec, reader: reader, destinations: destinations(spec), most: options.Pack, idPrefix: shardlog.FeederID + rand.Text()[:14],
	}}, nil
}

// MaxRecord is how many bytes a record may have, with its headers: a little
// less than the server's max_payload.
func (f *Feeder) MaxRecord() int {
	const ownHeaders = 100
	return f.store.MaxMessage() - ownHeaders
}

// Publish returns nil once JetStream has stored all the records. Give it many
// at a time: it does not wait for one before it sends the next.
//
// It retries through elections and lost connections until ctx ends. A record is
// stored once, provided that a retry comes within the stream's duplicate window
// of the try whose reply was lost. That is two minutes, unless the server's limit
// is lower. A retried record may be stored after later ones.
//
// A table's change is stored after the records before it and before those after it, and
// one key's changes are stored in order. Each of those steps waits for the server.
//
// If a source is unknown, follows a bucket or another join, or has a record that is too
// large, nothing is sent. After any other error, some of the records may be stored, and a
// change in only some shards: publish it again. Data that the join cannot use is no error
// here: it becomes a dead letter.
func (f *Feeder) Publish(ctx context.Context, records ...Record) error {
	limit := f.MaxRecord()
	for i, rec := range records {
		if err := check(f.store.Spec, &rec); err != nil {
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
	f.mu.Lock()
	stages := f.packer.stagesOf(records, limit)
	f.mu.Unlock()
	for _, messages := range stages {
		if err := f.deliver(ctx, messages); err != nil {
			return err
		}
	}
	return nil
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
func (f *Feeder) Close() { f.async.CleanupPublisher() }
