package health

import (
	"strings"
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
	if !overdue || len(r.Workers) == 0 || r.waitsToBeForwarded(t.Oldest) {
		return
	}
	var remedies []string
	if len(t.Readers) > 0 {
		remedies = append(remedies, "its rows wait for "+english.WordSeries(t.Readers, "or")+": run the workers of a join that reads this one, or delete that join")
	}
	if len(t.Consumers) > 0 {
		remedies = append(remedies, "its messages wait for the "+english.PluralWord(len(t.Consumers), "consumer", "")+" "+english.WordSeries(t.Consumers, "and")+
			": read and acknowledge them, or delete a consumer that is no longer used")
	}
	if len(remedies) == 0 {
		remedies = append(remedies, "see the workers' logs: they need the permissions to purge the output stream and to list its consumers")
	}
	if t.Unlisted != nil {
		remedies = append(remedies, "whether a consumer is behind is not known: "+t.Unlisted.Error())
	}
	found.add(strings.Join(remedies, "; "), "the output stream keeps growing: it holds messages from %s, and output.max_age is %s", t.Oldest.UTC().Format(time.RFC3339), spec.DurationText(t.Age))
}

func outputExpiring(r *facts, found *findings) {
	if r.Trimming.ServerAge > 0 && len(r.Workers) > 0 {
		found.add("run worker apply -c FILE, which takes it off",
			"the output stream has a max_age of %s, by which the server deletes unread rows and, when it restarts, the progress of a quiet shard", spec.DurationText(r.Trimming.ServerAge))
	}
}
