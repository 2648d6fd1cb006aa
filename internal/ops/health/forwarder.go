package health

import (
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
)

// These are the diagnoses of the forwarder.

func targetBlocked(r *facts, found *findings) {
	if f := r.Forwarder; f != nil && f.Blocked != "" {
		found.add("make or mend the stream, or make room in it; rows wait in the output stream, and go on by themselves",
			"rows cannot be sent to %s, and the backlog is %s: %s", f.Subject, term.Count(f.Backlog), f.Blocked)
	}
}

func forwarderStopped(r *facts, found *findings) {
	if f := r.Forwarder; f != nil && f.Stopped != "" {
		found.add(mendTheCause, "the forwarder has stopped: %s", f.Stopped)
	}
}

func rowsExpired(r *facts, found *findings) {
	if f := r.Forwarder; f != nil && r.isRecent(f.LastExpiry) {
		found.add("they are lost: find out who purged the output stream, or gave it a max_age",
			"rows have lately been deleted before they could be sent to %s, %s in all", f.Subject, term.Count(f.Expired))
	}
}

func rowsRefused(r *facts, found *findings) {
	if f := r.Forwarder; f != nil && r.isRecent(f.LastRefusal.Time) {
		found.add(fmt.Sprintf("the log gives each one's sequence, and this prints the last: nats stream get %s %d", names.OutStream(r.Join), f.LastRefusal.Seq),
			"a row has lately been passed over for %s, %s in all, because %s", f.Subject, term.Count(f.Refused), f.LastRefusal.Reason)
	}
}

func forwarderBehind(r *facts, found *findings) {
	if f := r.Forwarder; f != nil && f.Blocked == "" && len(r.Workers) > 0 && f.OldestSeconds > time.Minute.Seconds() {
		found.add("look at the stream's servers, and for a hot key, whose rows go one at a time; output.pack sends more at once",
			"the backlog for %s is %s, and the oldest has waited for %s", f.Subject, term.CountOf(f.Backlog, "row"), spec.DurationText(time.Duration(f.OldestSeconds)*time.Second))
	}
}
