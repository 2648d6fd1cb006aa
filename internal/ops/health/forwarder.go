package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
)

// These are the diagnoses of the forwarders: that of rows, and that of dead letters.

func targetBlocked(r *facts, found *findings) {
	for _, f := range r.Forwarders() {
		if noun := f.Route.Noun(); f.Blocked != "" {
			found.add("make or mend the stream, or make room in it; "+noun+"s wait in the output stream, and go on by themselves",
				"%ss cannot be sent to %s, and the backlog is %s: %s", noun, f.Subject, term.Count(f.Backlog), f.Blocked)
		}
	}
}

func forwarderStopped(r *facts, found *findings) {
	for _, f := range r.Forwarders() {
		if f.Stopped != "" {
			found.add(mendTheCause, "the %s has stopped: %s", f.Route.Forwarder(), f.Stopped)
		}
	}
}

func forwarderUnowned(r *facts, found *findings) {
	for _, f := range r.Forwarders() {
		if f.Owner == "" && !f.Moving && f.Stopped == "" {
			found.add("check the workers' logs", "no worker is the %s", f.Route.Forwarder())
		}
	}
}

func rowsExpired(r *facts, found *findings) {
	for _, f := range r.Forwarders() {
		if r.isRecent(f.LastExpiry) {
			found.add("they are lost: find out who purged the output stream, or gave it a max_age",
				"%ss have lately been deleted before they could be sent to %s, %s in all", f.Route.Noun(), f.Subject, term.Count(f.Expired))
		}
	}
}

func rowsRefused(r *facts, found *findings) {
	for _, f := range r.Forwarders() {
		if r.isRecent(f.LastRefusal.Time) {
			found.add(fmt.Sprintf("the log gives each one's sequence, and this prints the last: nats stream get %s %d", names.OutStream(r.Join), f.LastRefusal.Seq),
				"a %s has lately been passed over for %s, %s in all, because %s", f.Route.Noun(), f.Subject, term.Count(f.Refused), f.LastRefusal.Reason)
		}
	}
}

func forwarderBehind(r *facts, found *findings) {
	for _, f := range r.Forwarders() {
		if f.Blocked != "" || len(r.Workers) == 0 || f.OldestSeconds <= time.Minute.Seconds() {
			continue
		}
		remedy := "look at the stream's servers, and for a hot key, whose " + f.Route.Noun() + "s go one at a time"
		if f.Route == forwarding.Rows {
			remedy += "; output.pack sends more at once"
		}
		found.add(remedy, "the backlog for %s is %s, and the oldest has waited for %s",
			f.Subject, term.CountOf(f.Backlog, f.Route.Noun()), spec.DurationText(time.Duration(f.OldestSeconds)*time.Second))
	}
}

// waitsToBeForwarded reports whether a forwarder still needs what was stored at a time.
func (r *facts) waitsToBeForwarded(stored time.Time) bool {
	return slices.ContainsFunc(r.Forwarders(), func(f *status.Forwarder) bool { return f.Backlog > 0 && !f.Oldest.After(stored) })
}
