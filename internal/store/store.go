// Package store is everything that a join keeps in JetStream. It opens a join, and hands out
// the parts, each of which has a package below this one:
//
//   - catalog finds joins on a server
//   - joinbucket is the join's KV bucket, with its settings and leases
//   - provision creates and changes the join's streams
//   - fed is the streams that a feeder publishes to
//   - logs is each shard's log
//   - output is the stream of rows, dead letters and marks
//   - snapshots is the object store
//   - source is the streams, buckets and joins that the join reads
//   - target is the streams that rows are forwarded to
package store

import (
	"context"
	"log/slog"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/fed"
	"github.com/jetjoin/jetjoin/internal/store/logs"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/store/snapshots"
	"github.com/jetjoin/jetjoin/internal/store/source"
	"github.com/jetjoin/jetjoin/internal/store/target"
)

// Store is one join in JetStream, with a field or a method for each thing that is stored.
type Store struct {
	*catalog.Join

	Streams   *provision.Streams
	Advisor   *provision.Advisor
	Fed       *fed.Streams
	Logs      *logs.Logs
	Output    *output.Stream
	Snapshots *snapshots.Objects
	Chain     *source.Chain
}

// New puts the parts of a join together, and asks the server nothing.
func New(join *catalog.Join, access provision.Access) *Store {
	out := output.New(join, access >= provision.Update)
	return &Store{
		Join: join, Streams: provision.New(join, out, access), Advisor: provision.NewAdvisor(join),
		Fed: fed.New(join), Logs: logs.New(join), Output: out, Snapshots: snapshots.New(join), Chain: source.NewChain(join),
	}
}

// Open checks that the server can run the join, and that the join as it was
// created agrees with spec. If it does not, the error is a [*spec.Error].
func Open(ctx context.Context, js jetstream.JetStream, join *spec.Spec, access provision.Access) (*Store, error) {
	return OpenWithClock(ctx, js, join, access, nil)
}

// OpenWithClock is [Open] for a test that moves the time. A nil clock shows the true time.
func OpenWithClock(ctx context.Context, js jetstream.JetStream, join *spec.Spec, access provision.Access, clock *natsx.Clock) (*Store, error) {
	found, err := catalog.New(ctx, js, join, clock)
	if err != nil {
		return nil, err
	}
	s := New(found, access)
	return s, s.Streams.Open(ctx)
}

// Await is [OpenWithClock] that waits out elections and lost connections.
func Await(ctx context.Context, js jetstream.JetStream, join *spec.Spec, access provision.Access, clock *natsx.Clock, logger *slog.Logger) (*Store, error) {
	s, err := natsx.Await(ctx, logger, func() (*Store, error) { return OpenWithClock(ctx, js, join, access, clock) })
	if err == nil {
		s.Streams.Report(logger)
	}
	return s, err
}

// WithTargetProblem takes the error from opening a join. If that is a list of [provision.Problems], and no
// stream holds output.subject or output.dead either, it adds that problem to the list, so that the user sees all problems at
// once. It returns any other error as it is.
func (s *Store) WithTargetProblem(ctx context.Context, err error) error {
	problems, lacks := err.(provision.Problems) //nolint:errorlint // what wraps them would be lost
	if !lacks || s.Spec.Output.Create && s.Streams.MayCreate() {
		return err
	}
	for _, route := range forwarding.Routes {
		if route.Subject(s.Spec) == "" {
			continue
		}
		to, err := s.Target(route, route.Subject(s.Spec))
		if err == nil {
			_, err = to.Find(ctx)
		}
		problems = problems.With(err)
	}
	return problems
}

// Other returns the named join on the same server, with its stored settings, for reading only. It fails with
// [joinbucket.ErrNoJoin] if there is no such join.
func (s *Store) Other(ctx context.Context, name string) (*Store, error) {
	other, err := s.Join.Other(ctx, name)
	if err != nil {
		return nil, err
	}
	return New(other, provision.Inspect), nil
}

// Source returns one of the streams that the join reads.
func (s *Store) Source(read bucket.StreamRead) *source.Stream { return source.New(s.Join, read) }

// Target returns where a route leads, given a value of its setting. It is for one goroutine.
func (s *Store) Target(route forwarding.Route, subject string) (*target.Target, error) {
	return target.New(s.Join, s.Streams, route, subject)
}
