package fleet_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/store/roster"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

const (
	fourShards = "name: j\nshards: 4\nkey: k\nsources: {a: {}, b: {}}"
	oneShard   = "name: j\nshards: 1\nkey: k\nsources: {a: {}, b: {}}"
	routed     = "name: j\nshards: 1\nkey: k\nsources: {a: {from: {subject: a, create: true}}, b: {from: {subject: b, create: true}}}"

	router = -1 // among a member's jobs
)

// member is a member whose work only notes that it is running.
type member struct {
	*fleet.Fleet
	conn *nats.Conn
	// leave returns when Run has.
	leave func() error

	tidying  sync.Mutex   // held to keep work that was asked to stop from returning
	asked    atomic.Int32 // jobs asked to stop
	failures atomic.Int32 // for work to end with before it runs

	mu      sync.Mutex
	running map[int]bool
}

func enlist(t *testing.T, fx *testkit.Fixture, id string, shards ...int) *member {
	return enlistWith(t, fx, id, func(c *fleet.Config) { c.Slots = shards })
}

// enlistWith lets change adjust the config of a member.
func enlistWith(t *testing.T, fx *testkit.Fixture, id string, change func(*fleet.Config)) *member {
	js := fx.Connect()
	s, err := store.Open(t.Context(), js, fx.Spec, provision.Check)
	testkit.Must(t, err)
	m := &member{conn: js.Conn(), running: map[int]bool{}}
	config := fleet.Config{Store: s, ID: id, Logger: slog.New(slog.NewTextHandler(fx.Log, nil))}
	for shard := range fx.Spec.Shards {
		config.Spread = append(config.Spread, fleet.Job{Name: names.ShardJob(shard), Work: m.work(shard), Logger: config.Logger})
	}
	if fx.Spec.Routed() {
		config.Single = []fleet.Job{{Name: names.RouterJob, Work: m.work(router), Logger: config.Logger}}
	}
	change(&config)
	m.Fleet = fleet.New(config)
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- m.Run(ctx) }()
	m.leave = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
	t.Cleanup(func() { _ = m.leave() }) // a test that cares has asked already
	testkit.Eventually(t, id+" is a member", m.InTouch)
	return m
}

func (m *member) work(job int) fleet.Work {
	return func(ctx context.Context, stop <-chan struct{}) error {
		if m.failures.Add(-1) >= 0 {
			return nats.ErrTimeout
		}
		m.mu.Lock()
		m.running[job] = true
		m.mu.Unlock()
		select {
		case <-stop:
			m.asked.Add(1)
		case <-ctx.Done():
		}
		m.tidying.Lock()
		defer m.tidying.Unlock()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.running, job)
		return nil
	}
}

func (m *member) jobs() []int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.running))
}

func awaitJobs(t *testing.T, m *member, want ...int) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("a member runs ", want), func() bool { return slices.Equal(m.jobs(), want) })
}

func awaitOwners(t *testing.T, fx *testkit.Fixture, want ...string) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint("the owners are ", want), func() bool {
		workers, err := roster.Read(t.Context(), fx.Store)
		for shard, id := range want {
			if workers.Holder(names.ShardJob(shard)) != id {
				return false
			}
		}
		return err == nil
	})
}

func TestShardsSpreadAndComeBack(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, fourShards)
	first := enlist(t, fx, "first")
	awaitJobs(t, first, 0, 1, 2, 3)

	second := enlist(t, fx, "second")
	awaitJobs(t, first, 0, 1)
	awaitJobs(t, second, 2, 3)
	awaitOwners(t, fx, "first", "first", "second", "second")

	testkit.Must(t, second.leave())
	awaitJobs(t, first, 0, 1, 2, 3)
	if gave, left := first.asked.Load(), second.asked.Load(); gave != 2 || left != 2 {
		t.Errorf("%d and %d jobs were asked to stop, want 2 each", gave, left)
	}
}

func TestLimitsLeaveShardsUnowned(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, fourShards)
	awaitJobs(t, enlist(t, fx, "low", 0, 1), 0, 1)
	awaitJobs(t, enlist(t, fx, "high", 3), 3)
	awaitOwners(t, fx, "low", "low", "", "high")
}

func TestLeaseIsKeptUntilWorkHasStopped(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, oneShard)
	owner := enlist(t, fx, "owner")
	awaitJobs(t, owner, 0)

	owner.tidying.Lock()
	left := make(chan error, 1)
	go func() { left <- owner.leave() }()
	testkit.Eventually(t, "the work is asked to stop", func() bool { return owner.asked.Load() == 1 })
	spare := enlist(t, fx, "spare")
	workers, err := roster.Read(t.Context(), fx.Store)
	owner.tidying.Unlock()
	if err != nil || workers.Holder("0") != "owner" {
		t.Errorf("while its work is stopping the shard belongs to %q (error: %v)", workers.Holder("0"), err)
	}
	testkit.Must(t, <-left)
	awaitJobs(t, spare, 0)
}

func TestSpareTakesOverFromTheDead(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, routed)
	owner := enlist(t, fx, "owner")
	awaitJobs(t, owner, router, 0)
	spare := enlist(t, fx, "spare")
	if jobs := spare.jobs(); jobs != nil {
		t.Errorf("the spare runs %v", jobs)
	}

	owner.conn.Close()
	awaitJobs(t, owner)
	awaitJobs(t, spare, router, 0)
	awaitOwners(t, fx, "spare")
}

func TestWorkEndsWhenAnotherHoldsTheLease(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, oneShard)
	stale := enlist(t, fx, "stale")
	awaitJobs(t, stale, 0)
	successor := enlist(t, fx, "successor")

	// This is all that a member finds when it wakes from a long freeze.
	workers, err := roster.Read(t.Context(), fx.Store)
	testkit.Must(t, err)
	session := workers.Members[slices.IndexFunc(workers.Members, func(m roster.Member) bool { return m.ID == "successor" })].Session
	_, err = fx.JS.Publish(t.Context(), names.KVSubject("j", "fleet.lease.0"), []byte(session))
	testkit.Must(t, err)

	awaitJobs(t, stale)
	awaitJobs(t, successor, 0)
	if stale.asked.Load() != 0 {
		t.Error("stale work was given the time to hand over")
	}
}

func TestFailedWorkStartsAgain(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, oneShard)
	first := enlist(t, fx, "first")
	awaitJobs(t, first, 0)
	unlucky := enlist(t, fx, "unlucky")
	unlucky.failures.Store(2)
	testkit.Must(t, first.leave())
	awaitJobs(t, unlucky, 0)
}

func TestWorkThatKeepsFailingIsLeftToAnother(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, oneShard)
	enlistWith(t, fx, "hapless", func(c *fleet.Config) {
		c.Spread[0].Work = func(context.Context, <-chan struct{}) error { return nats.ErrPermissionViolation }
	})
	testkit.Eventually(t, "the trouble is announced", func() bool {
		workers, _ := roster.Read(t.Context(), fx.Store)
		return workers.Trouble("0") == nats.ErrPermissionViolation.Error()
	})
	awaitJobs(t, enlist(t, fx, "sound"), 0)
	if workers, err := roster.Read(t.Context(), fx.Store); err != nil || workers.Trouble("0") != "" {
		t.Errorf("the job is being done, and still has the trouble %q (error: %v)", workers.Trouble("0"), err)
	}
}

func TestLeavingIsReported(t *testing.T) {
	t.Parallel()
	var held atomic.Bool
	m := enlistWith(t, testkit.New(t, oneShard), "m", func(c *fleet.Config) { c.Spread[0].OnChange = held.Store })
	testkit.Eventually(t, "the job is taken", held.Load)
	if testkit.Must(t, m.leave()); held.Load() {
		t.Error("the member has left, and its job is still reported as held")
	}
}
