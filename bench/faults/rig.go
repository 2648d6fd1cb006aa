//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/cli/connect"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// patience is how long anything that must happen may take. It is no measure of
// speed: only a run that fails waits this long.
const patience = 3 * time.Minute

// rig is a fresh cluster with one join on it, a feeder, and a crew of workers.
type rig struct {
	cluster *cluster.Cluster
	crew    crew
	feeder  *feed.Feeder
	// feederProxy also carries the requests of store.
	feederProxy *cluster.Proxy
	store       *store.Store
}

// withRig lends use a rig without workers, and then ends all its processes.
// Their logs and stores are kept only if there is an error.
func withRig(ctx context.Context, program, file string, pack int, use func(*rig) error) error {
	dir, err := os.MkdirTemp("", "jetjoin-faults-")
	if err != nil {
		return err
	}
	r := &rig{crew: crew{program: program, dir: dir}}
	if err = r.run(ctx, file, pack, use); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nlogs and stores are in %s", err, dir)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func (r *rig) run(ctx context.Context, file string, pack int, use func(*rig) error) error {
	spec, err := join.Parse([]byte(file))
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(r.crew.dir, joinFileName), []byte(file), 0o600); err != nil {
		return err
	}
	starting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if r.cluster, err = cluster.Start(starting, r.crew.dir, 3); err != nil {
		return err
	}
	defer r.cluster.Close()
	if r.feederProxy, err = r.cluster.Proxy(0); err != nil {
		return err
	}
	defer r.feederProxy.Close()
	nc, err := nats.Connect(r.feederProxy.URL(), append(connect.Lasting(slog.New(slog.DiscardHandler)), nats.RetryOnFailedConnect(true))...)
	if err != nil {
		return err
	}
	defer nc.Close()
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	// A young cluster refuses streams until its leader has heard of every server.
	err = retry(starting, "creating the join", func(ctx context.Context) (err error) {
		if r.store, err = store.Open(ctx, js, spec, store.Create); err == nil {
			r.feeder, err = feed.New(ctx, js, spec, feed.Options{Pack: pack})
		}
		return err
	})
	if err != nil {
		return err
	}
	r.crew.cluster = r.cluster
	defer r.crew.close()
	return use(r)
}

// await waits for the join's committed state to meet a condition. A worker
// that has crashed or a shard that has stopped ends the wait.
func (r *rig) await(ctx context.Context, what string, holds func(*status.Report) bool) error {
	return retry(ctx, "waiting until "+what, func(ctx context.Context) error {
		if err := r.crew.inspect(); err != nil {
			return final{err}
		}
		report, err := status.Collect(ctx, r.store)
		if err != nil {
			return err
		}
		for n, shard := range report.Shards {
			if shard.Stopped != "" {
				return final{fmt.Errorf("shard %d has stopped: %s", n, shard.Stopped)}
			}
		}
		if !holds(report) {
			return fmt.Errorf("%d records are read and %d are waiting", read(report), report.Waiting)
		}
		return nil
	})
}

// read is how many records the workers have committed to having read.
func read(report *status.Report) (n int) {
	for _, source := range report.Sources {
		n += int(source.In)
	}
	return n
}

// final is an error that trying again will not cure.
type final struct{ error }

// retry tries until it succeeds, or patience runs out.
func retry(ctx context.Context, doing string, try func(context.Context) error) error {
	for start := time.Now(); ; sleep(ctx, 100*time.Millisecond) {
		err := try(ctx)
		if err == nil {
			return nil
		}
		if _, hopeless := errors.AsType[final](err); hopeless || ctx.Err() != nil || time.Since(start) > patience {
			return fmt.Errorf("%s: %w", doing, err)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
