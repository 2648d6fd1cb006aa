//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
)

// setup is what a rig is made from.
type setup struct {
	program program
	site    site
	// memory, unless empty, is the workers' --memory.
	memory string
	// records are about how many a tight site needs room for.
	records int
	// settings are those of the join file that not all joins here share.
	settings string
	// pack is the records in a message, and outputPack the rows.
	pack, outputPack int
	// founded has a first worker create the join. Otherwise there is no worker yet.
	founded bool
	// reader, unless empty, is the settings of a second join that reads the first.
	reader string
	// prepare, unless nil, makes what a user would have before the join.
	prepare func(ctx context.Context, js jetstream.JetStream, replicas int) error
}

func (s setup) joinFile(name, settings string) []byte {
	key := "key: k\n"
	if !strings.Contains(settings, "sources:") { // a view has the key of its first table
		key = ""
	}
	if s.outputPack > 1 { // or else the default, which with output.subject stores packs and forwards single rows
		settings = fmt.Sprintf("\n  pack: %d%s", s.outputPack, settings)
	}
	// Output comes last, so that settings can begin by adding to it.
	return fmt.Appendf(nil, "name: %s\n%sreplicas: %d\noutput:%s\n", name, key, s.site.servers, settings)
}

// rig is fresh servers with one join on them, a feeder, and a crew of workers.
type rig struct {
	servers
	crew        crew
	flow        flow
	feederProxy *cluster.Proxy
	// producer is the feeder's connection.
	producer jetstream.JetStream
	// store has a connection of its own, which only the servers' faults break.
	store *store.Store
	js    jetstream.JetStream // that connection
	// reader is nil, or a second join on the same servers, with a crew and a feeder of its own.
	reader *rig
	// erased are the messages that restores have taken from a source's stream, in order.
	erased []*shardlog.Entry
}

// chain returns the rig of each join.
func (r *rig) chain() []*rig {
	if r.reader == nil {
		return []*rig{r}
	}
	return []*rig{r, r.reader}
}

// withRig lends use a rig, and then ends all its processes. Their logs and
// stores are kept only if there is an error.
func withRig(ctx context.Context, set setup, use func(*rig) error) error {
	dir, err := os.MkdirTemp("", "jetjoin-faults-")
	if err != nil {
		return err
	}
	r := &rig{crew: crew{program: set.program, memory: set.memory, dir: dir}}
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
	if set.prepare != nil {
		if err := set.prepare(starting, observer, set.site.servers); err != nil {
			return err
		}
	}

	way := r.entrance(producers)
	if r.feederProxy, err = way.Proxy(0); err != nil {
		return err
	}
	defer r.feederProxy.Close()
	if r.producer, err = dial(r.feederProxy.URL(), way.domain); err != nil {
		return err
	}
	defer r.producer.Conn().Close()
	if err := r.create(starting, set, set.joinFile("bench", set.settings), observer); err != nil {
		return err
	}
	if set.reader != "" {
		r.reader = &rig{servers: r.servers, crew: r.crew, feederProxy: r.feederProxy, producer: r.producer}
		r.reader.crew.dir = filepath.Join(r.crew.dir, "reader")
		defer r.reader.crew.close()
		if err := r.reader.create(starting, set, set.joinFile("reader", set.reader), observer); err != nil {
			return err
		}
	}
	if err = use(r); err != nil {
		for _, link := range r.chain() {
			link.crew.dumpStacks(ctx)
		}
	}
	return err
}

// create makes the join, opens it, and starts its feeder.
func (r *rig) create(ctx context.Context, set setup, file []byte, js jetstream.JetStream) error {
	spec, err := join.Parse(file)
	if err == nil {
		err = errors.Join(os.MkdirAll(r.crew.dir, 0o700), os.WriteFile(r.crew.joinFile(), file, 0o600))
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
		r.js = js
		if r.store, err = store.Open(ctx, js, spec, provision.Create); err == nil {
			r.flow.feeder, err = feed.New(ctx, r.producer, r.store.Spec, feed.Options{Pack: set.pack})
		}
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
