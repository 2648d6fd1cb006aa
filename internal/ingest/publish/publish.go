// Package publish packs a join's records into messages, and has JetStream store each once.
package publish

import (
	"context"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Options are those of package feed, which explains them.
type Options struct {
	Pack     int
	NoCreate bool
	Logger   *slog.Logger
}

// Record is a record to publish. Source must name a source or a table of the join that can be fed.
type Record struct {
	Source string
	Data   []byte
	Header nats.Header
	// Found, if set, is what a [record.Reader] of the join has already found in Data. It saves a
	// second scan.
	Found *record.Reading
}

// Publisher publishes to one join. Its methods are safe for concurrent use.
type Publisher struct {
	Packer *Packer

	store  *store.Store
	async  jetstream.JetStream
	logger *slog.Logger
	// recognised is how long the streams remember a message's id, and so recognize a retry.
	recognised time.Duration
	compresses bool // packs
}

// New creates the join's streams if they are missing. It fails if the join exists with
// other fixed settings.
func New(ctx context.Context, js jetstream.JetStream, join *spec.Spec, options Options) (*Publisher, error) {
	if err := joinfile.CheckLive(join); err != nil {
		return nil, err
	}
	p, access := &Publisher{logger: slog.New(slog.DiscardHandler)}, provision.Create
	if options.Logger != nil {
		p.logger = term.Throttle(options.Logger)
	}
	if options.NoCreate {
		access = provision.Check
	}
	var err error
	if p.Packer, err = NewPacker(join, options.Pack, p.MaxRecord); err != nil {
		return nil, err
	}
	if p.store, err = store.Await(ctx, js, join, access, nil, p.logger); err != nil {
		return nil, err
	}
	if !join.Routed() {
		p.Packer.topology = &topologyWatch{store: p.store, known: p.store.Topology(), checked: time.Now()}
	}
	p.recognised = p.store.Fed.Window(ctx)
	p.compresses = options.Pack > 1 && p.store.Fed.TakesCompressed(ctx)
	p.store.Advisor.OnWindow(ctx, p.logger)
	// The caller's JetStream may have no publish timeout, and would then wait for ever for a lost
	// reply.
	p.async, err = jetstream.New(js.Conn(), jetstream.WithPublishAsyncTimeout(replyTimeout), jetstream.WithPublishAsyncMaxPending(1<<20))
	if err != nil {
		return nil, err
	}
	return p, nil
}

// MaxRecord is how many bytes a record may have, with its headers.
func (p *Publisher) MaxRecord() int {
	const ownHeaders = 120
	return p.store.MaxMessage() - ownHeaders
}

// Close frees the subscription for replies.
func (p *Publisher) Close() { p.async.CleanupPublisher() }
