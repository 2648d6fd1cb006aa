package fleet

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/store/roster"
)

// assignJobs takes one step towards giving each job to the member that [plan] chooses, given the
// living members.
func (f *Fleet) assignJobs(ctx context.Context, v roster.View, alive []roster.Member) {
	holders := make([]string, len(f.runners))
	for i, r := range f.runners {
		holder, _ := roster.Find(alive, v.Leases[r.Name].Holder)
		holders[i] = holder.Session
	}
	self, lives := roster.Find(alive, f.session)
	owners := plan(alive, holders[:len(f.config.Spread)], func(m *roster.Member, slot int) bool {
		return m.Offers(slot) && !slices.Contains(m.Declines, f.runners[slot].Name)
	})
	for _, holder := range holders[len(owners):] {
		owners = append(owners, cmp.Or(holder, self.Session))
	}
	steps := make([]step, len(f.runners))
	for i, r := range f.runners {
		willing := lives && !f.leaving && r.declined.IsZero()
		steps[i] = step{r, v.Leases[r.Name], holders[i], willing, willing && owners[i] == f.session, r.running()}
	}
	swapped := f.steerLanes(steps, alive)
	f.swapLeases(ctx, steps)
	swapped()
	if !slices.ContainsFunc(steps, func(s step) bool { return s.holder == "" }) {
		f.vacant = time.Time{}
	}
	// Very many starts at once would keep each other waiting until their requests time out.
	starts := 128
	for _, s := range slices.Backward(steps) {
		if f.follow(s, starts > 0) {
			starts--
		}
	}
}

// step is how one job stands in a round.
type step struct {
	*runner
	lease   roster.Lease
	holder  string // the session of the living member that holds the lease, or ""
	willing bool   // this member could take the job
	wanted  bool   // and is to have it
	needed  bool   // work is running that needs the lease
}

// swapLeases takes the free leases of the jobs that this member wants. It gives up the lease of a
// job that is no longer wanted, once the job's work has stopped.
func (f *Fleet) swapLeases(ctx context.Context, steps []step) {
	ctx, cancel := context.WithTimeout(ctx, stepTime)
	defer cancel()
	var swaps errgroup.Group
	swaps.SetLimit(256)
	var gaveUp atomic.Bool
	for i := range slices.Backward(steps) { // the single jobs first
		s, next := &steps[i], ""
		switch {
		case s.wanted && s.holder == "":
			next = f.session
		case s.wanted || s.holder != f.session || s.needed:
			continue
		}
		swaps.Go(func() error {
			if f.table.Swap(ctx, s.Name, s.lease, next) == nil {
				if s.holder = next; next == "" {
					gaveUp.Store(true)
				}
			}
			return nil
		})
	}
	if _ = swaps.Wait(); gaveUp.Load() { // a swap that failed is tried again in the next round
		f.store.Bucket.Nudge()
	}
}

// follow starts or stops a job's work, as its lease says.
func (f *Fleet) follow(s step, mayStart bool) (started bool) {
	mine := s.holder == f.session
	another := !mine && s.holder != ""
	switch {
	case s.running() && another:
		s.cancelWork()
	case s.running() && !s.wanted:
		s.askToStop()
	case mayStart && !s.running() && mine && s.wanted && time.Now().After(s.notBefore):
		s.start(f.ended)
		started = true
	}
	s.reconsider(another)
	s.setHeld(mine)
	return started
}
