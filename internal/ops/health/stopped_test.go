package health_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestShardThatHasLostItsMark(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, strings.Replace(pairs, "shards: 2", "shards: 1", 1))
	w := fx.Work(worker.Options{})
	fx.Publish("a", `{"id":1}`)
	fx.AwaitIn(1)
	w.Stop()
	testkit.Must(t, fx.Store.NATS.Stream(names.OutStream("j")).Purge(t.Context()))
	is(t, fx.Status(), "blocked no_worker shard_stopped", "worker resume -c FILE --shard 0")
	_, err := shard.In(fx.Store, 0).Resume(t.Context(), fx.Store.Output)
	testkit.Must(t, err)
	fx.Work(worker.Options{})
	becomes(t, fx, "ok")
}

func TestJobsThatAWorkerFailsAt(t *testing.T) {
	t.Parallel()
	fx := serveStreams(t, jetstream.StreamConfig{Name: "APP", Subjects: []string{"app.*"}}).Create(routed)
	logger := slog.New(slog.DiscardHandler)
	failing := func(name string) fleet.Job {
		return fleet.Job{Name: name, Logger: logger, Work: func(context.Context, <-chan struct{}) error { return version.Check("it", version.Newest+1) }}
	}
	member := fleet.New(fleet.Config{
		Store: fx.Store, ID: "unable", Logger: logger,
		Spread: []fleet.Job{failing(names.ShardJob(0)), failing(names.ShardJob(1))}, Single: []fleet.Job{failing(names.RouterJob)},
	})
	left := make(chan error)
	go func() { left <- member.Run(t.Context()) }()
	t.Cleanup(func() { testkit.Must(t, <-left) })

	becomes(t, fx, "blocked shard_failing router_stopped", "shard 1 makes no progress: it was written by a newer release")
	fx.Work(worker.Options{})
	becomes(t, fx, "ok")
}
