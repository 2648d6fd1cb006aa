// Package shard is the owner of one shard: it reads the log in order, gives it
// to an operator, commits the outcomes and then acks, naks and terms.
//
// A shard's mark, committed with its rows, is the only record of how far the shard
// has come. An owner starts by writing a new mark, which makes every commit of an earlier
// owner fail. It then replays the log from a snapshot up to the mark. It never asks what was acked.
//
// The package also has the two repairs that need no owner: [Shard.Resume] and [Shard.Rescue].
package shard

import (
	"context"
	"io"
	"iter"
	"log/slog"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// Storage is one shard in JetStream. [*store.Shard] documents the methods.
type Storage interface {
	replay.Storage
	shardlog.Log

	SetState(ctx context.Context, stopped string) error
	IsRead(ctx context.Context) bool

	Since(ctx context.Context, t time.Time) (shardlog.Entry, error)
	Tick(ctx context.Context) (uint64, error)
	Trim(ctx context.Context, before uint64) error

	Follow(ctx context.Context, from uint64) (_ <-chan natsx.Delivery, stop func(), _ error)
	Answer(reply string, verdict natsx.Verdict)
	Unacked(ctx context.Context) (int, error)

	PutSnapshot(ctx context.Context, name string, write func(io.Writer) error) error
	Snapshots(ctx context.Context) ([]string, error)
	DeleteSnapshot(ctx context.Context, name string) error

	PutFile(ctx context.Context, file string, chunks iter.Seq2[[]byte, error]) error
	Files(ctx context.Context) ([]string, error)
	DeleteFile(ctx context.Context, file string) error
}

// Shard is one shard of a join.
type Shard struct {
	Spec    *spec.Spec
	Number  int
	Storage Storage
	// Resources are what the shard's state may use. If nil, they are the process's default.
	Resources *spill.Resources

	cache *spill.Cache // see whole
}

// In returns a shard of a join in JetStream.
func In(s *store.Store, number int) Shard {
	return Shard{Spec: s.Spec, Number: number, Storage: s.Shard(number)}
}

// stored returns the shard as a replay reads it.
func (s Shard) stored() replay.Shard {
	return replay.Shard{Spec: s.Spec, Number: s.Number, Storage: s.Storage, Resources: s.Resources, Cache: s.cache}
}

// whole returns the shard as one whose replays fetch all of a snapshot's files before they start, and so
// find any damage in them. The caller must call done.
func (s Shard) whole() (_ Shard, done func()) {
	s.cache = new(spill.Cache)
	return s, s.cache.Close
}

// Config is what an owner needs.
type Config struct {
	Shard
	Committer *commit.Committer
	// Topology and Sibling, which returns any shard of the join, are needed only by a join that has grown.
	Topology names.Topology
	Sibling  func(number int) Storage
	// MaxMessage is the size limit of a row or dead letter, headers included.
	MaxMessage int
	Logger     *slog.Logger
	// Setback, if set, is told when the worker's disk fails the shard.
	Setback *Setback
	// Inquiries, if set, brings the calls of [Shard.Inquire].
	Inquiries Inquiries
	// OnTimeout, if set, is called for each timeout once the timeout is committed. The
	// shard waits for the call to return.
	OnTimeout func(Timeout)
	// OnGrowth, if set, is told how many bytes a snapshot of the shard would add, and about how large its
	// largest message is. Rescuing a full store would need that much room.
	OnGrowth func(held int64, message int)
	// OnNeverHad, if set, is told of a field that an expression reads but that an input's
	// first records have all lacked. In a join with from, the router reports such fields instead.
	OnNeverHad func(input, field string)
}

// Timeout is a [operator.Timeout] outcome, copied to outlast its commit.
type Timeout struct {
	Shard   int
	Key     []string
	Records []record.Record
	Missing []string
	Last    bool
}
