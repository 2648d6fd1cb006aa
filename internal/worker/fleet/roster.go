package fleet

import (
	"context"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store"
)

// Roster is who is working on a join.
type Roster struct {
	Time    time.Time // by the server's clock
	Members []Member  // the living ones

	view view
}

// Look returns who is working on a join, without taking part.
func Look(ctx context.Context, s *store.Store) (Roster, error) {
	info, err := s.Info(ctx, names.KVStream(s.Spec.Name))
	if err != nil {
		return Roster{}, err
	}
	v, err := (&leaseTable{store: s}).read(ctx)
	return Roster{Time: info.TimeStamp, Members: v.alive(info.TimeStamp), view: v}, err
}

// Holder returns the ID of the member that does a job, or "" if none does.
func (r Roster) Holder(job string) string {
	holder, _ := find(r.Members, r.view.leases[job].holder)
	if slices.Contains(holder.Declines, job) {
		return ""
	}
	return holder.ID
}

// Taken returns when a job's holder took it, or zero if it has none.
func (r Roster) Taken(job string) time.Time {
	if r.Holder(job) == "" {
		return time.Time{}
	}
	return r.view.leases[job].taken.UTC()
}

// Growing reports whether a job's holder says that its backlog keeps growing.
func (r Roster) Growing(job string) bool {
	holder, _ := find(r.Members, r.view.leases[job].holder)
	return slices.Contains(holder.Growing, job)
}

// NoSlot is the slot of a job that is not spread.
const NoSlot = -1

// movingTime is how long jobs may lie vacant in a fleet that works.
const movingTime = 4 * LeaseTime

// Moving reports whether a job without a holder is about to get one: a member may
// take it, and has not looked on for long.
func (r Roster) Moving(job string, slot int) bool {
	return r.Holder(job) == "" && slices.ContainsFunc(r.Members, func(m Member) bool {
		willing := m.offers(slot) || slot == NoSlot && !m.Leaving
		prompt := m.Vacant.IsZero() || r.Time.Sub(m.Vacant) < movingTime
		return willing && prompt && !slices.Contains(m.Declines, job)
	})
}

// Trouble returns why a job is not being done, if members have tried and said.
func (r Roster) Trouble(job string) string {
	for _, m := range r.Members {
		if reason := m.Troubles[job]; reason != "" && (r.Holder(job) == "" || r.view.leases[job].holder == m.Session) {
			return reason
		}
	}
	return ""
}

// Silenced reports whether any member has fallen silent without leaving.
func (r Roster) Silenced() bool { return len(r.view.members) > len(r.Members) }
