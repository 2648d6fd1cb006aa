package health

import (
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/spec"
)

// These are the diagnoses of the output stream.

// trimGrace is several times what workers take to delete a message that has grown too old.
const trimGrace = 10 * time.Minute

// outputUntrimmed leaves a join without workers, and rows that wait for output.subject, to their own problems.
func outputUntrimmed(r *facts, found *findings) {
	t := r.Trimming
	overdue := t.Age > 0 && r.now.Sub(t.Oldest)-t.Age > trimGrace
	if !overdue || len(r.Workers) == 0 || r.Forwarder != nil && r.Forwarder.Backlog > 0 && !r.Forwarder.Oldest.After(t.Oldest) {
		return
	}
	remedy := "see the workers' logs: they need the permission to purge the output stream"
	if len(t.Readers) > 0 {
		remedy = "its rows wait for " + english.WordSeries(t.Readers, "or") + ": run the workers of a join that reads this one, or delete that join"
	}
	found.add(remedy, "the output stream keeps growing: it holds messages from %s, and output.max_age is %s", t.Oldest.UTC().Format(time.RFC3339), spec.DurationText(t.Age))
}

func outputExpiring(r *facts, found *findings) {
	if r.Trimming.ServerAge > 0 && len(r.Workers) > 0 {
		found.add("run worker apply -c FILE, which takes it off",
			"the output stream has a max_age of %s, by which the server deletes unread rows and, when it restarts, the progress of a quiet shard", spec.DurationText(r.Trimming.ServerAge))
	}
}
