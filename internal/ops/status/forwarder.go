package status

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/store/roster"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Forwarder is the progress of a join's output.subject, or of its output.dead.
type Forwarder struct {
	// Owner has the first lane, and is empty if any lane has no owner. Owners are the workers that have a lane.
	Owner  string   `json:"owner"`
	Owners []string `json:"owners"`
	// Moving says that it has no owner because a worker is about to take it.
	Moving bool `json:"moving,omitempty"`
	// Stopped says why no worker can be the forwarder, if none can.
	Stopped string `json:"stopped,omitempty"`
	*forwarded.State
	// OldestSeconds is how long the first row of the backlog has waited.
	OldestSeconds float64 `json:"oldest_seconds"`
}

// collectForwarder reads the forwarders' states. The report's settings must have been collected
// first.
func (r *Report) collectForwarder(ctx context.Context, s *store.Store, workers roster.Roster) error {
	for route, to := range map[forwarding.Route]**Forwarder{forwarding.Rows: &r.Forwarder, forwarding.Letters: &r.DeadForwarder} {
		lanes := route.Lanes(s.Topology())
		if route.Subject(r.Settings) == "" && workers.Holder(lanes[0].Job()) == "" {
			continue
		}
		state, err := forwarded.Read(ctx, s, route)
		if err != nil {
			return err
		}
		*to = &Forwarder{State: state}
		(*to).findOwners(workers, lanes)
		(*to).AgeAt(r.Time)
	}
	return nil
}

func (f *Forwarder) findOwners(workers roster.Roster, lanes []forwarding.Lane) {
	f.Owner, f.Owners = workers.Holder(lanes[0].Job()), []string{}
	abandoned := false
	for _, lane := range lanes {
		f.Stopped = cmp.Or(f.Stopped, workers.Trouble(lane.Job()))
		switch holder := workers.Holder(lane.Job()); {
		case holder == "":
			f.Owner, abandoned = "", abandoned || !workers.Moving(lane.Job(), roster.NoSlot)
		case !slices.Contains(f.Owners, holder):
			f.Owners = append(f.Owners, holder)
		}
	}
	f.Moving = f.Owner == "" && !abandoned
}

// Forwarders returns the forwarders that the join has.
func (r *Report) Forwarders() []*Forwarder {
	return slices.DeleteFunc([]*Forwarder{r.Forwarder, r.DeadForwarder}, func(f *Forwarder) bool { return f == nil })
}

// AgeAt sets OldestSeconds as of a time.
func (f *Forwarder) AgeAt(now time.Time) {
	if !f.Oldest.IsZero() {
		f.OldestSeconds = max(now.Sub(f.Oldest).Seconds(), 0)
	}
}

func (r *Report) forwardersTable() string {
	rows := [][]string{{"SUBJECT", "OF", "STREAM", "FORWARDER", "SENT", "BACKLOG", "EXPIRED", "REFUSED"}}
	for _, f := range r.Forwarders() {
		rows = append(rows, []string{
			f.Subject, f.Route.Noun() + "s", cmp.Or(strings.Join(f.Streams, ", "), "-"), cmp.Or(strings.Join(f.Owners, ", "), "-"),
			term.Count(f.Sent), term.Count(f.Backlog), term.Count(f.Expired), term.Count(f.Refused),
		})
	}
	omit(rows, "OF", "rows")
	omit(rows, "REFUSED", "0")
	return table(rows)
}
