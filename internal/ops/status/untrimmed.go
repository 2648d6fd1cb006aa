package status

import (
	"context"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
)

// trimGrace is several times what workers take to delete a message that has grown too old.
const trimGrace = 10 * time.Minute

// trimming is how far the output stream is trimmed.
type trimming struct {
	store.Retention
	// readers are the joins that read this one, if any of them still needs its oldest message.
	readers []string
}

func (t *trimming) collect(ctx context.Context, s *store.Store) (err error) {
	if t.Retention, err = s.OutputTrimmer().Retention(ctx); err != nil || t.Age == 0 || t.Now.Sub(t.Oldest) <= t.Age {
		return err
	}
	unread, err := s.FirstUnread(ctx)
	if err == nil && unread <= t.First {
		t.readers, err = s.Readers(ctx)
	}
	return err
}

func (t *trimming) isOverdue(now time.Time) bool {
	return t.Age > 0 && now.Sub(t.Oldest)-t.Age > trimGrace
}

// outputUntrimmed leaves a join without workers, and rows that wait for output.subject, to their own problems.
func outputUntrimmed(r *Report, found *findings) {
	t := r.trimming
	if !t.isOverdue(r.diagnosed) || len(r.Workers) == 0 || r.Forwarder != nil && r.Forwarder.Backlog > 0 && !r.Forwarder.Oldest.After(t.Oldest) {
		return
	}
	remedy := "see the workers' logs: they need the permission to purge the output stream"
	if len(t.readers) > 0 {
		remedy = "its rows wait for " + english.WordSeries(t.readers, "or") + ": run the workers of a join that reads this one, or delete that join"
	}
	found.add(remedy, "the output stream keeps growing: it holds messages from %s, and output.max_age is %s", t.Oldest.UTC().Format(time.RFC3339), spec.DurationText(t.Age))
}

func outputExpiring(r *Report, found *findings) {
	if r.trimming.ServerAge > 0 && len(r.Workers) > 0 {
		found.add("run worker apply -c FILE, which takes it off",
			"the output stream has a max_age of %s, by which the server deletes unread rows and, when it restarts, the progress of a quiet shard", spec.DurationText(r.trimming.ServerAge))
	}
}
