//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/cli/connect"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// setup is what a rig is made from.
type setup struct {
	program program
	site    site
	// settings are those of the join file that not all joins here share.
	settings string
	// pack is the records in a message, and outputPack the rows.
	pack, outputPack int
	// founded has a first worker create the join. Otherwise there is no worker yet.
	founded bool
}

func (s setup) joinFile() []byte {
	return fmt.Appendf(nil, "name: bench\nkey: k\nreplicas: %d\noutput: {pack: %d}%s\n", s.site.servers, s.outputPack, s.settings)
}

// rig is fresh servers with one join on them, a feeder, and a crew of workers.
type rig struct {
	cluster *cluster.Cluster
	crew    crew
	flow    flow
	// feederProxy also carries the requests of store.
	feederProxy *cluster.Proxy
	store       *store.Store
}

// withRig lends use a rig, and then ends all its processes. Their logs and
// stores are kept only if there is an error.
func withRig(ctx context.Context, set setup, use func(*rig) error) error {
	dir, err := os.MkdirTemp("", "jetjoin-faults-")
	if err != nil {
		return err
	}
	r := &rig{crew: crew{program: set.program, dir: dir}}
	if err = r.run(ctx, set, use); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nlogs and stores are in %s", err, dir)
	}
	return errors.Join(err, os.RemoveAll(dir))
}

func (r *rig) run(ctx context.Context, set setup, use func(*rig) error) (err error) {
	starting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if r.cluster, err = cluster.Start(starting, r.crew.dir, set.site.servers); err != nil {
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
	r.crew.cluster = r.cluster
	defer r.crew.close()
	if err := r.create(starting, set, js); err != nil {
		return err
	}
	return use(r)
}

// create makes the join, and opens it.
func (r *rig) create(ctx context.Context, set setup, js jetstream.JetStream) error {
	spec, err := join.Parse(set.joinFile())
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.crew.joinFile(), set.joinFile(), 0o600); err != nil {
		return err
	}
	if set.founded {
		if err := r.found(ctx, js); err != nil {
			return err
		}
	}
	return retry(ctx, "opening the join", func(ctx context.Context) (err error) {
		if r.store, err = store.Open(ctx, js, spec, store.Create); err == nil {
			r.flow.feeder, err = feed.New(ctx, js, spec, feed.Options{Pack: set.pack})
		}
		return err
	})
}

// found has a worker create the join. A young cluster refuses streams until its
// leader has heard of every server, and the worker would take that for final.
func (r *rig) found(ctx context.Context, js jetstream.JetStream) error {
	err := retry(ctx, "waiting for JetStream", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, brief)
		defer cancel()
		_, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "READY", Replicas: r.cluster.Size()})
		return err
	})
	if err != nil {
		return err
	}
	w, err := r.crew.hire()
	if err != nil {
		return err
	}
	return r.crew.awaitStart(ctx, w)
}
