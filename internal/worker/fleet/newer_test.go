package fleet_test

import (
	"context"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store/roster"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

func TestDeclinedJobGoesToAMemberThatCanReadIt(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, routed)
	unreadable := func(context.Context, <-chan struct{}) error { return version.Check("the mark", version.Newest+1) }
	enlistWith(t, fx, "unable", func(c *fleet.Config) { c.Spread[0].Work, c.Single[0].Work = unreadable, unreadable })
	testkit.Eventually(t, "both jobs are declined", func() bool {
		workers, _ := roster.Read(t.Context(), fx.Store)
		return strings.Contains(workers.Trouble("0"), "newer release") && strings.Contains(workers.Trouble(names.RouterJob), "newer release")
	})
	awaitJobs(t, enlist(t, fx, "able"), router, 0)
	awaitOwners(t, fx, "able")
}
