//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// setup is what a rig is made from.
type setup struct {
	program program
	site    site
	// records are about how many a tight site needs room for.
	records int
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
	servers
	crew        crew
	flow        flow
	feederProxy *cluster.Proxy
	// store has a connection of its own, which only the servers' faults break.
	store *store.Store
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
	if r.servers, err = startServers(starting, r.crew.dir, set.site, set.records); err != nil {
		return err
	}
	defer r.close()
	r.crew.entrance = r.entrance(workers)
	defer r.crew.close()

	observer, err := dial(r.direct(), "")
	if err != nil {
		return err
	}
	defer observer.Conn().Close()
	if err := r.create(starting, set, observer); err != nil {
		return err
	}

	way := r.entrance(producers)
	if r.feederProxy, err = way.Proxy(0); err != nil {
		return err
	}
	defer r.feederProxy.Close()
	producer, err := dial(r.feederProxy.URL(), way.domain)
	if err != nil {
		return err
	}
	defer producer.Conn().Close()
	err = retry(starting, "starting the feeder", func(ctx context.Context) (err error) {
		r.flow.feeder, err = feed.New(ctx, producer, r.store.Spec, feed.Options{Pack: set.pack})
		return err
	})
	if err != nil {
		return err
	}
	if err = use(r); err != nil {
		r.crew.dumpStacks(ctx)
	}
	return err
}

// create makes the join, and opens it.
func (r *rig) create(ctx context.Context, set setup, js jetstream.JetStream) error {
	spec, err := join.Parse(set.joinFile())
	if err == nil {
		err = os.WriteFile(r.crew.joinFile(), set.joinFile(), 0o600)
	}
	if err == nil && set.site == mirror {
		err = createMirror(ctx, js)
	}
	if err == nil && set.founded {
		err = r.found(ctx, js)
	}
	if err != nil {
		return err
	}
	return retry(ctx, "opening the join", func(ctx context.Context) (err error) {
		r.store, err = store.Open(ctx, js, spec, store.Create)
		return err
	})
}

// found has a worker create the join. A young cluster refuses streams until its
// leader has heard of every server, and the worker would take that for final.
func (r *rig) found(ctx context.Context, js jetstream.JetStream) error {
	if _, err := createStream(ctx, js, jetstream.StreamConfig{Name: "READY", Replicas: r.site.servers}); err != nil {
		return err
	}
	w, err := r.crew.hire()
	if err != nil {
		return err
	}
	return r.crew.awaitStart(ctx, w)
}
