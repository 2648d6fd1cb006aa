package backlog_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/backlog"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func always(string) bool { return true }

func TestWhatCountsAsGrowing(t *testing.T) {
	t.Parallel()
	type progress = backlog.Progress
	for name, c := range map[string]struct {
		at   func(sample uint64) progress
		want string // a letter for each sample
	}{
		"idle":                {func(uint64) progress { return progress{5, 5} }, "............"},
		"fast, with bursts":   {func(n uint64) progress { return progress{n * 1e6, n*1e6 + n*n*1000} }, "............"},
		"too slow":            {func(n uint64) progress { return progress{n * 40, (n + 1) * 100} }, ".......GGGGG"},
		"hanging":             {func(uint64) progress { return progress{5, 6} }, ".......GGGGG"},
		"working a load off":  {func(n uint64) progress { return progress{n * 100, min(n+1, 4) * 1e6} }, "............"},
		"catching up at last": {func(n uint64) progress { return progress{max(n, 8)*200 - 1600, (n + 10) * 100} }, ".......GGG.."},
	} {
		var sample uint64
		watch := backlog.NewWatch([]backlog.Gauge{{"job", func(context.Context, uint64) (progress, error) { return c.at(sample), nil }}})
		var got []byte
		for sample = range uint64(len(c.want)) {
			watch.Sample(t.Context(), always)
			got = append(got, ".G"[len(watch.Growing())])
		}
		if string(got) != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
		if watch.Sample(t.Context(), func(string) bool { return false }); len(watch.Growing()) > 0 {
			t.Errorf("%s: a job that is given up still grows", name)
		}
	}
}

// hang starts a member that holds every job and does none.
func hang(t *testing.T, fx *testkit.Fixture, watch *backlog.Watch) (member *fleet.Fleet, leave func()) {
	logger := slog.New(slog.DiscardHandler)
	job := func(name string) []fleet.Job {
		return []fleet.Job{{Name: name, Logger: logger, Work: func(_ context.Context, stop <-chan struct{}) error {
			<-stop
			return nil
		}}}
	}
	config := fleet.Config{Store: fx.Store, ID: "hung", Spread: job(names.ShardJob(0)), Growing: watch.Growing, Logger: logger}
	if fx.Spec.Routed() {
		config.Single = job(names.RouterJob)
	}
	member = fleet.New(config)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = member.Run(ctx) })
	testkit.Eventually(t, "it has the jobs", func() bool {
		return member.Holds("0") && member.Holds(names.RouterJob) == fx.Spec.Routed()
	})
	return member, func() {
		cancel()
		running.Wait()
	}
}

func TestStatusTellsOfWorkThatDoesNotKeepUp(t *testing.T) {
	t.Parallel()
	for detail, sources := range map[string]string{
		"the backlog of shard 0 has not shrunk for 2m": "{a: {}, b: {}}",
		"the router's backlog has not shrunk for 2m":   "{a: {from: {subject: a, create: true}}, b: {from: {subject: b, create: true}}}",
	} {
		t.Run(detail, func(t *testing.T) {
			t.Parallel()
			fx := testkit.New(t, "name: j\nkey: id\nshards: 1\nsources: "+sources)
			watch := backlog.NewWatch(backlog.Gauges(fx.Store))
			member, leave := hang(t, fx, watch)
			for range backlog.Samples + 1 {
				fx.Publish("a", `{"id":1}`)
				watch.Sample(t.Context(), member.Holds)
			}
			r := fx.Await("the join is degraded", func(r *status.Report) bool { return r.Health == status.Degraded })
			if text := r.Text(); len(r.Problems) != 1 || !strings.Contains(text, "backlog_growing: "+detail) {
				t.Errorf("got:\n%s", text)
			}

			leave()
			fx.Work(worker.Options{})
			fx.AwaitIn(backlog.Samples + 1)
			if watch.Sample(t.Context(), always); len(watch.Growing()) > 0 {
				t.Errorf("%v still grow", watch.Growing())
			}
		})
	}
}
