package remove_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/remove"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const plain = "{name: a, key: id, shards: 2, sources: {x: {}, y: {}}}"

func find(t *testing.T, b *testkit.Fixture, joinFile string) *remove.Plan {
	t.Helper()
	plan, err := remove.Find(t.Context(), b.JS, testkit.Spec(t, joinFile))
	testkit.Must(t, err)
	return plan
}

func wantStreams(t *testing.T, b *testkit.Fixture, want ...string) {
	t.Helper()
	got, err := b.Store.NATS.StreamNames(t.Context())
	testkit.Must(t, err)
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the server has %v, want %v", got, want)
	}
}

func ignore(remove.Stream) {}

func TestLeavesOtherJoinsAndUsersStreams(t *testing.T) {
	t.Parallel()
	const file = `{name: a, key: id, shards: 2, sources: {
  own:    {from: {subject: own, create: true}},
  shared: {from: {subject: shared, create: true}},
  named:  {from: {subject: named, stream: NAMED, create: true}},
  users:  {from: {subject: USERS}}}}`
	b := testkit.Serve(t, nil)
	users := []string{"USERS", "JOIN_a_IN_0_backup", "JOIN_a_FROM_own_backup", "JOIN_a_TO"}
	for _, name := range users {
		_, err := b.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: name})
		testkit.Must(t, err)
	}
	b.Create(file).Create("{name: a-b, key: id, shards: 1, sources: {x: {from: {subject: shared}}, y: {from: {subject: y, create: true}}}}")

	plan := find(t, b, file)
	testkit.Must(t, plan.Remove(t.Context(), ignore))
	wantStreams(t, b, append(users, "NAMED", "JOIN_a_FROM_shared",
		"JOIN_a-b_IN_0", "JOIN_a-b_OUT", "JOIN_a-b_FROM_y", "KV_JOIN_a-b", "OBJ_JOIN_a-b")...)
	if kept := strings.Join(plan.Kept, "\n"); !strings.Contains(kept, "join a-b reads it") || !strings.Contains(kept, "NAMED stays") || !strings.Contains(kept, "JOIN_a_TO stays") {
		t.Errorf("kept: %s", kept)
	}
}

func TestNeedsNeitherTheSettingsNorAFileThatAgrees(t *testing.T) {
	t.Parallel()
	for _, bucketGone := range []bool{false, true} {
		b := testkit.New(t, plain)
		if bucketGone {
			testkit.Must(t, b.JS.DeleteKeyValue(t.Context(), "JOIN_a"))
		}
		testkit.Must(t, find(t, b, "{name: a, key: other, shards: 1, sources: {p: {}, q: {}}}").Remove(t.Context(), ignore))
		wantStreams(t, b)
	}
}

func TestGoesOnAfterAnInterruption(t *testing.T) {
	t.Parallel()
	b := testkit.New(t, plain)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if find(t, b, plain).Remove(ctx, func(remove.Stream) { interrupt() }) == nil {
		t.Fatal("the interruption went unnoticed")
	}
	var last string
	testkit.Must(t, find(t, b, plain).Remove(t.Context(), func(s remove.Stream) { last = s.Name }))
	if wantStreams(t, b); last != "KV_JOIN_a" {
		t.Errorf("%s was deleted last, want the bucket", last)
	}
}

func running(t *testing.T) (*testkit.Fixture, testkit.Worker) {
	t.Helper()
	b := testkit.New(t, plain)
	w := b.Work(worker.Options{ID: "busy"})
	b.Await("the worker has joined", func(r *status.Report) bool { return len(r.Workers) == 1 })
	return b, w
}

func TestRefusesWhileAWorkerRuns(t *testing.T) {
	t.Parallel()
	b, _ := running(t)
	err := find(t, b, plain).Remove(t.Context(), func(s remove.Stream) { t.Errorf("deleted %s", s) })
	if err == nil || !strings.Contains(err.Error(), "stop busy first") {
		t.Errorf("got %v, want a refusal that names the worker", err)
	}
}

func TestWaitsOutAKilledWorker(t *testing.T) {
	t.Parallel()
	b, w := running(t)
	w.Crash()
	testkit.Must(t, find(t, b, plain).Remove(t.Context(), ignore))
	wantStreams(t, b)
}
