//go:build unix

package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/bench/speed/flink"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

// heat is a fresh cluster and the backlogs on it, for measurements that are to be compared.
type heat struct {
	*bench
	cluster  *cluster.Cluster
	store    string              // the servers' directory
	js       jetstream.JetStream // the harness's own connection
	backlogs map[backlogKey]*backlog
	streams  map[workload.Workload]*userStreams
	sessions map[workload.Workload]*flink.Session
	joins    int // that have been created

	label string // names the profiles of the next span
	spent spent  // by the last span
}

type backlogKey struct {
	workload workload.Workload
	layout   workload.Layout
}

// entrant is a contender with its input.
type entrant struct {
	contender *contender
	workload  workload.Workload
}

func (b *bench) startHeat(ctx context.Context, r replicas) (_ *heat, err error) {
	h := &heat{
		bench: b, label: "jetjoin",
		backlogs: map[backlogKey]*backlog{}, streams: map[workload.Workload]*userStreams{}, sessions: map[workload.Workload]*flink.Session{},
	}
	if h.store, err = os.MkdirTemp(b.dir, "nats-"); err != nil {
		return nil, err
	}
	if h.cluster, err = cluster.Start(ctx, h.store, cluster.Config{Size: int(r)}); err != nil {
		return nil, err
	}
	if h.js, err = h.connect(); err != nil {
		h.cluster.Close()
		return nil, err
	}
	return h, nil
}

func (h *heat) url() string { return "nats://" + h.cluster.Addresses()[0] }

// connect returns a new connection. Close it with Conn().Close.
func (h *heat) connect() (jetstream.JetStream, error) {
	nc, err := nats.Connect(h.url(), nats.MaxReconnects(-1))
	if err != nil {
		return nil, err
	}
	return jetstream.New(nc, jetstream.WithDefaultTimeout(30*time.Second))
}

func (h *heat) close() {
	for _, session := range h.sessions {
		session.Close()
	}
	h.js.Conn().Close()
	h.cluster.Close()
	_ = os.RemoveAll(h.store) // it only frees the disk sooner than the parent directory's removal
}

// race returns each entrant's records a second. The entrants take turns, so that
// a change in the machine's speed touches them all.
func (b *bench) race(ctx context.Context, r replicas, entrants []entrant) ([]sample, error) {
	h, err := b.startHeat(ctx, r)
	if err != nil {
		return nil, err
	}
	defer h.close()
	rates := make([]sample, len(entrants))
	for range b.runs {
		for i, e := range entrants {
			h.label, h.spent = fmt.Sprintf("%s-%s-r%d", e.workload, e.contender, r), spent{}
			took, err := e.contender.run(ctx, h, e.workload)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", h.label, err)
			}
			var cpu string
			if h.spent.client > 0 {
				cpu = fmt.Sprintf(", with %s of CPU in the client and %s in the servers", h.spent.client, h.spent.servers)
			}
			log.Printf("%s: %d records in %s%s", h.label, e.workload.Size(), took.Round(time.Millisecond), cpu)
			rates[i] = append(rates[i], float64(e.workload.Size())/took.Seconds())
		}
	}
	return rates, nil
}

// backlog returns a workload's records in JetStream, with no trace of any reader.
func (h *heat) backlog(ctx context.Context, w workload.Workload, layout workload.Layout) (*backlog, error) {
	key := backlogKey{w, layout}
	if b, filled := h.backlogs[key]; filled {
		return b, b.reset(ctx)
	}
	b, err := h.create(ctx, w, layout)
	if err != nil {
		return nil, err
	}
	h.backlogs[key] = b
	return b, b.fill(ctx, w, layout.Pack)
}
