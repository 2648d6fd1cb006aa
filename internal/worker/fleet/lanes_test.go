package fleet_test

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
)

// fleetWithLanes has the router and four lanes. Its members' jobs count only the lanes.
type fleetWithLanes struct {
	*testkit.Fixture
	t        *testing.T
	together bool
}

// forbidden is the id of a member that cannot do lane 2.
const forbidden = "forbidden"

func (f fleetWithLanes) enlist(id, file string) (lanes *member) {
	lanes = &member{running: map[int]bool{}}
	m := enlistWith(f.t, f.Fixture, id, func(c *fleet.Config) {
		c.File, c.Lanes = file, fleet.Lanes{Together: f.together, Avoid: names.RouterJob}
		for n := range 4 {
			c.Lanes.Jobs = append(c.Lanes.Jobs, fleet.Job{Name: "lane-" + strconv.Itoa(n), Work: lanes.work(n), Logger: c.Logger})
		}
		if id == forbidden {
			c.Lanes.Jobs[2].Work = func(context.Context, <-chan struct{}) error { return &version.NewerError{} }
		}
	})
	lanes.Fleet, lanes.leave = m.Fleet, m.leave
	return lanes
}

func TestLanesSpreadOverTheMembersThatDoNotRoute(t *testing.T) {
	t.Parallel()
	f := fleetWithLanes{testkit.Serve(t, nil).Create(routed), t, false}
	a := f.enlist("a", "file")
	awaitJobs(t, a, 0, 1, 2, 3)
	b, c := f.enlist("b", "file"), f.enlist("c", "file")
	testkit.Eventually(t, "b and c have two lanes each", func() bool { return len(a.jobs()) == 0 && len(b.jobs()) == 2 && len(c.jobs()) == 2 })

	d := f.enlist("d", "another file")
	testkit.Eventually(t, "one member has all lanes, and so one file says where rows go", func() bool {
		counts := []int{len(a.jobs()), len(b.jobs()), len(c.jobs()), len(d.jobs())}
		slices.Sort(counts)
		return slices.Equal(counts, []int{0, 0, 0, 4})
	})
}

func TestLanesThatAreKeptTogetherMoveTogether(t *testing.T) {
	t.Parallel()
	f := fleetWithLanes{testkit.Serve(t, nil).Create(routed), t, true}
	a := f.enlist("a", "file")
	awaitJobs(t, a, 0, 1, 2, 3)
	b := f.enlist("b", "file")
	<-b.Agreed()
	if len(b.jobs()) > 0 {
		t.Errorf("the new member runs the lanes %v", b.jobs())
	}
	testkit.Must(t, a.leave())
	awaitJobs(t, b, 0, 1, 2, 3)
}

func TestLanesThatAreKeptTogetherLeaveAMemberThatDeclinesOne(t *testing.T) {
	t.Parallel()
	f := fleetWithLanes{testkit.Serve(t, nil).Create(routed), t, true}
	awaitJobs(t, f.enlist(forbidden, "file"), 0, 1, 3)
	awaitJobs(t, f.enlist("b", "file"), 0, 1, 2, 3)
}
