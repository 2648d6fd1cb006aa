// Package worker runs a jetjoin worker inside a Go program.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/worker"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// Options adjust a worker. The zero value is fine.
type Options struct {
	// ID names the worker in status reports and logs; by default the host's name
	// and the process id. Nothing breaks if two workers share one.
	ID string
	// Shards limits the worker to these shards; by default it may own any.
	Shards []int
	// NoCreate makes Run fail instead of creating a missing stream. Run then also leaves the config
	// of existing streams alone.
	NoCreate bool
	// Memory is how many bytes the worker may use, of which state gets about half. State past that goes to
	// disk, which changes speed and never a result. By default Memory is the container's limit, or else 1 GB, so set it
	// if the rest of the program needs much. It must be at least 128 MB.
	//
	// All workers of a process that have the same Memory and SpillDir share that memory. Run does not
	// set the Go runtime's own limit: see [runtime/debug.SetMemoryLimit].
	Memory int64
	// SpillDir is the directory for state that does not fit in memory; by default the system's temporary
	// directory. Its contents may be lost at any time.
	SpillDir string
	// Logger is slog.Default() by default.
	Logger *slog.Logger

	// OnTimeout is called for each timeout, after it is committed. It is called
	// at most once for each: a crash can lose a call, and never repeats one.
	//
	// Calls for one shard come in order, and the shard waits for each. Calls for
	// different shards may come at the same time. A call that takes 10 seconds makes
	// the join's health blocked until it returns, and a handover does not wait for it.
	OnTimeout func(Timeout)
}

func (o *Options) resources() (*spill.Resources, error) {
	if err := spill.CheckMemory(o.Memory); err != nil {
		return nil, fmt.Errorf("the option Memory of %w", err)
	}
	resources := spill.Shared(spill.Limits{Memory: o.Memory, Dir: o.SpillDir})
	if o.SpillDir == "" { // a join that fits in memory needs no directory
		return resources, nil
	}
	if err := resources.Dir.Check(); err != nil {
		return nil, fmt.Errorf("the option SpillDir: %w", err)
	}
	return resources, nil
}

// Timeout says that a deadline has passed with a source missing.
type Timeout struct {
	Shard int
	Key   []string
	// Records are those that were waiting. The callback may keep them.
	Records []join.Record
	// Missing names the sources that had no record.
	Missing []string
	// Last is false if the records have been negatively acknowledged (naked) and wait once more. If
	// true, they have become a row with nulls, dead letters or drops.
	Last bool
}

// Run joins until ctx ends, sharing the shards with the join's other workers.
// It then hands its shards over, and returns nil within 20 seconds. It leaves no
// goroutine behind, but for a call of OnTimeout that has not returned.
//
// It waits out elections and lost connections. Connect with
// nats.MaxReconnects(-1), because it fails once the connection is closed.
func Run(ctx context.Context, js jetstream.JetStream, spec *join.Spec, options Options) error {
	if err := joinfile.CheckLive(spec); err != nil {
		return err
	}
	resources, err := options.resources()
	if err != nil {
		return err
	}
	config := worker.Config{
		JS: js, Spec: spec, Logger: cmp.Or(options.Logger, slog.Default()),
		ID: options.ID, Shards: options.Shards, NoCreate: options.NoCreate, Resources: resources,
	}
	// pkg/jointest promises that any worker on Fleet.JetStream sees the fleet's time.
	if clocked, is := js.(natsx.ClockedJetStream); is {
		config.Clock = clocked.Clock
	}
	if options.OnTimeout != nil {
		config.OnTimeout = func(t shard.Timeout) { options.OnTimeout(Timeout(t)) }
	}
	n, err := worker.New(config)
	if err != nil {
		return err
	}
	return n.Run(ctx)
}
