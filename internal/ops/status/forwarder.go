package status

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/store/roster"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Forwarder is the progress of a join that has output.subject.
type Forwarder struct {
	Owner string `json:"owner"` // empty for none
	// Moving says that it has no owner because a worker is about to take it.
	Moving bool `json:"moving,omitempty"`
	// Stopped says why no worker can be the forwarder, if none can.
	Stopped string `json:"stopped,omitempty"`
	*forwarded.State
	// OldestSeconds is how long the first row of the backlog has waited.
	OldestSeconds float64 `json:"oldest_seconds"`
}

// collectForwarder reads the forwarder's state. The report's settings must have been collected
// first.
func (r *Report) collectForwarder(ctx context.Context, s *store.Store, workers roster.Roster) error {
	const job = names.ForwarderJob
	if r.Settings.Output.Subject == "" && workers.Holder(job) == "" {
		return nil
	}
	state, err := forwarded.Read(ctx, s)
	if err != nil {
		return err
	}
	r.Forwarder = &Forwarder{Owner: workers.Holder(job), Moving: workers.Moving(job, roster.NoSlot), Stopped: workers.Trouble(job), State: state}
	r.Forwarder.AgeAt(r.Time)
	return nil
}

// AgeAt sets OldestSeconds as of a time.
func (f *Forwarder) AgeAt(now time.Time) {
	if !f.Oldest.IsZero() {
		f.OldestSeconds = max(now.Sub(f.Oldest).Seconds(), 0)
	}
}

func (f *Forwarder) table() string {
	rows := [][]string{
		{"SUBJECT", "STREAM", "FORWARDER", "SENT", "BACKLOG", "EXPIRED", "REFUSED"},
		{f.Subject, cmp.Or(strings.Join(f.Streams, ", "), "-"), cmp.Or(f.Owner, "-"), term.Count(f.Sent), term.Count(f.Backlog), term.Count(f.Expired), term.Count(f.Refused)},
	}
	omit(rows, "REFUSED", "0")
	return table(rows)
}
