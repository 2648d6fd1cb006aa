// Package jointest runs a join on an embedded NATS server, for tests.
package jointest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/embedded"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// Fleet is a join with a server of its own and any number of real workers. Use
// it from one goroutine.
type Fleet struct {
	// URL is the server's, on a free port of the loopback address.
	URL string
	// JetStream is a connection to it.
	JetStream jetstream.JetStream

	spec       *join.Spec
	server     *embedded.Server
	clock      *natsx.Clock
	store      *store.Store
	feeder     *feed.Feeder
	stops      []func() error
	failed     context.Context // ends when a worker fails
	fail       context.CancelCauseFunc
	rows, dead output
}

// Start starts a server and creates the join on it, with one replica and no worker yet. It creates
// a stream for each from and for output.subject and output.dead, and an empty bucket for each table that follows a
// bucket. If an input has from.join, the test publishes the other join's rows itself.
func Start(ctx context.Context, spec *join.Spec) (*Fleet, error) {
	if err := joinfile.CheckLive(spec); err != nil {
		return nil, err
	}
	server, err := embedded.Start(embedded.Config{Listen: "127.0.0.1:0"})
	if err != nil {
		return nil, err
	}
	f := &Fleet{
		URL: server.ClientURL(), spec: selfContained(spec), server: server,
		rows: output{filter: subjects.Rows(spec.Name)}, dead: output{filter: subjects.DeadLetters(spec.Name)},
	}
	f.failed, f.fail = context.WithCancelCause(context.Background())
	if err := f.open(ctx); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// selfContained returns settings that need nothing of the user's cluster.
func selfContained(join *spec.Spec) *spec.Spec {
	local := *join
	local.Replicas, local.Sources, local.Tables = 1, slices.Clone(join.Sources), slices.Clone(join.Tables)
	local.Output.Create = join.Output.Subject != "" || join.Output.Dead != ""
	for i, input := range spec.Inputs(&local) {
		if input.From.Join != "" {
			input.From = spec.From{Subject: "jointest.rows." + input.From.Join, Start: input.From.Start}
		}
		input.From.Create = join.Routed() && bucketOf(&local, i) == ""
	}
	return &local
}

func (f *Fleet) open(ctx context.Context) error {
	js, err := f.server.Connect()
	if err != nil {
		return err
	}
	f.clock = natsx.NewClock()
	f.JetStream = natsx.ClockedJetStream{JetStream: js, Clock: f.clock}
	if err := f.createBuckets(ctx); err != nil {
		return err
	}
	if f.store, err = store.OpenWithClock(ctx, js, f.spec, provision.Create, f.clock); err != nil {
		return err
	}
	f.feeder, err = feed.New(ctx, f.JetStream, f.spec, feed.Options{})
	return err
}

// AddWorker starts a worker, which logs nothing unless it is given a logger.
// Calling stop hands its shards over and returns its error. Close does so too.
func (f *Fleet) AddWorker(options worker.Options) (stop func() error) {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	options.ID = cmp.Or(options.ID, fmt.Sprint("worker-", len(f.stops)+1))
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() {
		err := worker.Run(ctx, f.JetStream, f.spec, options)
		if err != nil {
			f.fail(fmt.Errorf("worker %s failed: %w", options.ID, err))
		}
		result <- err
	}()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
	f.stops = append(f.stops, stop)
	return stop
}

// NextRow waits for the next row and returns its JSON. Rows of one shard come in order, and rows of
// different shards in any order. A view's removal comes as {"$removed":["42"]}, with the parts of its
// key. NextRow fails if a worker has failed.
func (f *Fleet) NextRow(ctx context.Context) (string, error) { return f.next(ctx, &f.rows) }

// NextDeadLetter waits for the next dead letter and returns its JSON.
func (f *Fleet) NextDeadLetter(ctx context.Context) (string, error) { return f.next(ctx, &f.dead) }

// output reads rows or dead letters.
type output struct {
	filter   string
	messages jetstream.MessagesContext
	unread   []byte // the rest of a packed message
}

func (f *Fleet) next(ctx context.Context, out *output) (string, error) {
	if out.messages == nil {
		consumer, err := f.JetStream.OrderedConsumer(ctx, subjects.OutStream(f.spec.Name),
			jetstream.OrderedConsumerConfig{FilterSubjects: []string{out.filter}})
		if err != nil {
			return "", err
		}
		if out.messages, err = consumer.Messages(); err != nil {
			return "", err
		}
	}
	if len(out.unread) == 0 {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(f.failed, cancel)()
		msg, err := out.messages.Next(jetstream.NextContext(ctx))
		if err != nil {
			return "", fmt.Errorf("waiting on %s: %w", out.filter, cmp.Or(context.Cause(f.failed), err))
		}
		out.unread = row.Text(msg.Headers(), msg.Data())
	}
	var line []byte
	line, out.unread, _ = bytes.Cut(out.unread, []byte("\n"))
	return string(line), nil
}

// Close stops the workers and the server, and deletes what was stored.
func (f *Fleet) Close() (err error) {
	for _, stop := range f.stops {
		err = errors.Join(err, stop())
	}
	for _, out := range []output{f.rows, f.dead} {
		if out.messages != nil {
			out.messages.Stop()
		}
	}
	if f.feeder != nil {
		f.feeder.Close()
	}
	if f.JetStream != nil {
		f.JetStream.Conn().Close()
	}
	return errors.Join(err, f.server.Close())
}
