// Package roster reads and writes who is working on a join: the members of its fleet,
// and the lease of each job. Both are keys in the join's bucket.
package roster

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

	view View
}

// Read returns who is working on a join. The caller does not become a member.
func Read(ctx context.Context, s *store.Store) (Roster, error) {
	info, err := s.NATS.Stream(names.KVStream(s.Spec.Name)).Info(ctx)
	if err != nil {
		return Roster{}, err
	}
	v, err := NewTable(s).Read(ctx)
	return Roster{Time: info.TimeStamp, Members: v.Alive(info.TimeStamp), view: v}, err
}

// Holder returns the ID of the member that does a job, or "" if none does.
func (r Roster) Holder(job string) string {
	holder, _ := Find(r.Members, r.view.Leases[job].Holder)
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
	return r.view.Leases[job].Taken.UTC()
}

// GrowthSpan is how long a job's backlog must grow, or stand still, before the job's holder
// announces it as growing.
const GrowthSpan = 2 * time.Minute

// Growing reports whether a job's holder says that its backlog keeps growing.
func (r Roster) Growing(job string) bool {
	holder, _ := Find(r.Members, r.view.Leases[job].Holder)
	return slices.Contains(holder.Growing, job)
}

// NoSlot is the slot of a job that is not shared out evenly, such as the router.
const NoSlot = -1

// movingTime is how long jobs may be without a holder in a healthy fleet.
const movingTime = 4 * LeaseTime

// Moving reports whether a job without a holder is about to get one. That is so if some member is willing to
// take the job, unless that member has been seeing unheld jobs for movingTime or longer.
func (r Roster) Moving(job string, slot int) bool {
	return r.Holder(job) == "" && slices.ContainsFunc(r.Members, func(m Member) bool {
		willing := m.Offers(slot) || slot == NoSlot && !m.Leaving
		prompt := m.Vacant.IsZero() || r.Time.Sub(m.Vacant) < movingTime
		return willing && prompt && !slices.Contains(m.Declines, job)
	})
}

// Trouble returns why a job is not being done, if a member has tried the job and announced why.
func (r Roster) Trouble(job string) string {
	for _, m := range r.Members {
		if reason := m.Troubles[job]; reason != "" && (r.Holder(job) == "" || r.view.Leases[job].Holder == m.Session) {
			return reason
		}
	}
	return ""
}

// Silenced reports whether any member has fallen silent without leaving.
func (r Roster) Silenced() bool { return len(r.view.Members) > len(r.Members) }
