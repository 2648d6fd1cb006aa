// Package shard is the owner of one shard: it reads the log in order, gives it
// to an operator, commits the outcomes and then acks, naks and terms.
//
// The mark is the only truth. An owner starts by writing one, which fences any
// other, and recovers by replaying the log from a snapshot up to it. It never
// asks what was acked.
package shard

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// Storage is one shard in JetStream. [*store.Shard] documents the methods.
type Storage interface {
	replay.Storage

	SetState(ctx context.Context, stopped string) error
	IsRead(ctx context.Context) bool

	Since(ctx context.Context, t time.Time) (shardlog.Entry, error)
	Tick(ctx context.Context) (uint64, error)
	Trim(ctx context.Context, before uint64) error

	Follow(ctx context.Context, from uint64) (_ <-chan store.Delivery, stop func(), _ error)
	Answer(reply string, verdict store.Verdict)
	Unacked(ctx context.Context) (int, error)

	PutSnapshot(ctx context.Context, name string, write func(io.Writer) error) error
	Snapshots(ctx context.Context) ([]string, error)
	DeleteSnapshot(ctx context.Context, name string) error
}

// Shard is one shard of a join.
type Shard struct {
	Spec    *spec.Spec
	Number  int
	Storage Storage
}

// In returns a shard of a join in JetStream.
func In(s *store.Store, number int) Shard { return Shard{s.Spec, number, s.Shard(number)} }

// stored returns the shard as a replay reads it.
func (s Shard) stored() replay.Shard {
	return replay.Shard{Spec: s.Spec, Number: s.Number, Storage: s.Storage}
}

// Config is what an owner needs.
type Config struct {
	Shard
	Committer *commit.Committer
	// MaxMessage is the size limit of a row or dead letter, headers included.
	MaxMessage int
	Logger     *slog.Logger
	// OnTimeout, if set, is called for each timeout once it is committed. The
	// shard waits for it.
	OnTimeout func(Timeout)
	// OnGrowth, if set, is told what the shard holds and about how large its largest
	// message is: what trimming a full store would have to make room for.
	OnGrowth func(held int64, message int)
	// OnNeverHad, if set, is told of a field that an expression reads, and that a fair
	// number of an input's records have all lacked. With from, that is the router's to tell.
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
