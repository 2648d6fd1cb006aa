package fleet_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/names"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

func reading(v format.Version) func(*fleet.Config) { return func(c *fleet.Config) { c.Reads = v } }

func awaitRules(t *testing.T, fx *testkit.Fixture, want bucket.Rules) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprintf("the rules are %+v", want), func() bool {
		roster, err := fleet.Look(t.Context(), fx.Store)
		return err == nil && roster.Rules == want
	})
}

func putMark(t *testing.T, fx *testkit.Fixture, version format.Version) {
	t.Helper()
	_, err := fx.Store.Commit(t.Context(), nil, []store.Claim{{Mark: mark.Blank(fx.Spec, version)}})
	testkit.Must(t, err)
}

// pose keeps a member of the first release alive, with some leases, until stop is
// called. Like that release at a newer mark, it does no work and gives nothing up.
func pose(t *testing.T, fx *testkit.Fixture, jobs ...string) (stop func()) {
	t.Helper()
	beat := func() {
		if _, err := fx.Store.PutKey(context.Background(), names.MemberKey("old"), []byte(`{"id":"old"}`)); err != nil {
			t.Error(err)
		}
	}
	beat()
	for _, job := range jobs {
		_, err := fx.Store.PutKey(t.Context(), names.LeaseKey(job), []byte("old"))
		testkit.Must(t, err)
	}
	var beating sync.WaitGroup
	stopped := make(chan struct{})
	beating.Go(func() {
		for ticks := time.Tick(fleet.LeaseTime / 10); ; beat() {
			select {
			case <-ticks:
			case <-stopped:
				return
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(stopped)
		beating.Wait()
		testkit.Must(t, fx.Store.ForgetKey(context.Background(), names.MemberKey("old")))
	})
	t.Cleanup(stop)
	return stop
}

func TestRulesOfAJoinThatHasNoneStored(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before func(*testing.T, *testkit.Fixture)
		want   format.Version
	}{
		"new":                     {func(*testing.T, *testkit.Fixture) {}, format.Newest},
		"begun by the release":    {func(t *testing.T, fx *testkit.Fixture) { putMark(t, fx, format.First) }, format.First},
		"the release is starting": {func(t *testing.T, fx *testkit.Fixture) { pose(t, fx) }, format.First},
		"the bucket was lost": {func(t *testing.T, fx *testkit.Fixture) {
			putMark(t, fx, format.Newest)
			pose(t, fx)
		}, format.Newest},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := testkit.New(t, oneShard)
			c.before(t, fx)
			if got := enlist(t, fx, "new").Rules(); got != c.want {
				t.Errorf("got rules %d, want %d", got, c.want)
			}
			awaitRules(t, fx, bucket.Rules{Agreed: c.want, Wanted: c.want})
		})
	}
}

func TestRaisedRulesWaitForEveryLivingMember(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, oneShard)
	putMark(t, fx, format.First)
	leave := pose(t, fx)
	m := enlist(t, fx, "new")
	behind, err := fleet.Raise(t.Context(), fx.Store)
	if err != nil || !slices.Equal(behind, []string{"old"}) {
		t.Errorf("raising waits for %q (error: %v), want old", behind, err)
	}
	awaitRules(t, fx, bucket.Rules{Agreed: format.First, Wanted: format.Newest})
	leave()
	testkit.Eventually(t, "the member has the new rules", func() bool { return m.Rules() == format.Newest })
}

func TestJobThatNeedsNewRulesWaitsForThem(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, routed)
	leave := pose(t, fx)
	m := enlistWith(t, fx, "new", func(c *fleet.Config) { c.Needs, c.Single[0].Needs = format.Newest, format.Newest })
	awaitRules(t, fx, bucket.Rules{Agreed: format.First, Wanted: format.Newest})
	if roster, err := fleet.Look(t.Context(), fx.Store); err != nil || roster.Holder(names.RouterJob) != "" {
		t.Errorf("the router is %q's (error: %v), want no one's", roster.Holder(names.RouterJob), err)
	}
	leave()
	awaitJobs(t, m, router, 0)
}

func TestStrayOfTheReleaseLosesItsLeases(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, routed)
	putMark(t, fx, format.Newest)
	pose(t, fx, "0", names.RouterJob)
	awaitJobs(t, enlist(t, fx, "new"), router, 0)
}

func TestMemberThatDoesNotKnowTheRulesStandsBy(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, fourShards)
	later := enlistWith(t, fx, "later", reading(format.Newest+1))
	awaitJobs(t, later, 0, 1, 2, 3)
	today := enlist(t, fx, "today")
	enlistWith(t, fx, "later too", reading(format.Newest+1))
	awaitOwners(t, fx, "later", "later", "later too", "later too")
	if jobs := today.jobs(); jobs != nil || !strings.Contains(fx.Log.String(), "stands by") {
		t.Errorf("it runs %v, and logs %s", jobs, fx.Log)
	}
}

func TestDeclinedJobGoesToAMemberThatCanReadIt(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, routed)
	unreadable := func(context.Context, <-chan struct{}) error { return format.Check("the mark", format.Newest+1) }
	enlistWith(t, fx, "unable", func(c *fleet.Config) { c.Spread[0].Work, c.Single[0].Work = unreadable, unreadable })
	testkit.Eventually(t, "both jobs are declined", func() bool {
		roster, _ := fleet.Look(t.Context(), fx.Store)
		return strings.Contains(roster.Trouble("0"), "newer release") && strings.Contains(roster.Trouble(names.RouterJob), "newer release")
	})
	awaitJobs(t, enlist(t, fx, "able"), router, 0)
	awaitOwners(t, fx, "able")
}
