package status

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/store/roster"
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

	// Whether the last expiry and the last refusal are recent.
	expiring, refusing bool
}

// collectForwarder needs the settings collected.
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
	return nil
}

func (f *Forwarder) age(now time.Time) {
	f.expiring, f.refusing = now.Sub(f.LastExpiry) < 2*mark.Period, now.Sub(f.LastRefusal.Time) < 2*mark.Period
	if !f.Oldest.IsZero() {
		f.OldestSeconds = max(now.Sub(f.Oldest).Seconds(), 0)
	}
}

func (f *Forwarder) table() string {
	rows := [][]string{
		{"SUBJECT", "STREAM", "FORWARDER", "SENT", "BACKLOG", "EXPIRED", "REFUSED"},
		{f.Subject, cmp.Or(strings.Join(f.Streams, ", "), "-"), cmp.Or(f.Owner, "-"), count(f.Sent), count(f.Backlog), count(f.Expired), count(f.Refused)},
	}
	omit(rows, "REFUSED", "0")
	return table(rows)
}

func targetBlocked(r *Report, found *findings) {
	if f := r.Forwarder; f != nil && f.Blocked != "" {
		found.add("make or mend the stream, or make room in it; rows wait in the output stream, and go on by themselves",
			"rows cannot be sent to %s, and the backlog is %s: %s", f.Subject, count(f.Backlog), f.Blocked)
	}
}

func forwarderStopped(r *Report, found *findings) {
	if f := r.Forwarder; f != nil && f.Stopped != "" {
		found.add(mendTheCause, "the forwarder has stopped: %s", f.Stopped)
	}
}

func rowsExpired(r *Report, found *findings) {
	if f := r.Forwarder; f != nil && f.expiring {
		found.add("they are lost: find out who purged the output stream, or gave it a max_age",
			"rows have lately been deleted before they could be sent to %s, %s in all", f.Subject, count(f.Expired))
	}
}

func rowsRefused(r *Report, found *findings) {
	if f := r.Forwarder; f != nil && f.refusing {
		found.add(fmt.Sprintf("the log gives each one's sequence, and this prints the last: nats stream get %s %d", names.OutStream(r.Join), f.LastRefusal.Seq),
			"a row has lately been passed over for %s, %s in all, because %s", f.Subject, count(f.Refused), f.LastRefusal.Reason)
	}
}

func forwarderBehind(r *Report, found *findings) {
	if f := r.Forwarder; f != nil && f.Blocked == "" && len(r.Workers) > 0 && f.OldestSeconds > time.Minute.Seconds() {
		found.add("look at the stream's servers, and for a hot key, whose rows go one at a time; output.pack sends more at once",
			"the backlog for %s is %s, and the oldest has waited for %s", f.Subject, countOf(f.Backlog, "row"), spec.DurationText(time.Duration(f.OldestSeconds)*time.Second))
	}
}
