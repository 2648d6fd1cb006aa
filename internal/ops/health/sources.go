package health

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/term"
)

// These are the diagnoses of a source whose records go wrong. A few records always do, and a join
// may be quiet for good reasons, so each diagnosis requires a minimum of evidence.

// evidence is the fewest records that say anything about a source.
const evidence = 10

// sourceSilent reports a required source that has gone quiet while the records of other sources
// time out.
func sourceSilent(r *facts, found *findings) {
	for i, a := range r.activity {
		if i >= len(r.Settings.Sources) || r.Settings.Sources[i].Optional {
			continue
		}
		const remedy = "check its producer and its subject; if it may stay away, make it optional"
		unmatched, heard := r.othersThan(i)
		switch silence := heard.Sub(a.Heard); {
		case unmatched < evidence:
		case a.Ever.In == 0 && !a.Heard.IsZero():
			found.add("check its where, and its producer", "source %s has had only records that are filtered, and %s of other sources have lately timed out", a.Name, term.CountOf(unmatched, "record"))
		case a.Ever.In == 0:
			found.add(remedy, "source %s has had no record, and %s of other sources have lately timed out", a.Name, term.CountOf(unmatched, "record"))
		case !a.Heard.IsZero() && silence > r.usualSilence(a):
			found.add(remedy, "source %s has had no record for %s while others went on, and %s of theirs have lately timed out",
				a.Name, spec.DurationText(silence), term.CountOf(unmatched, "record"))
		}
	}
}

// othersThan returns how many records of the other sources have lately timed out, and
// when any of those sources last had a record.
func (r *facts) othersThan(source int) (unmatched uint64, heard time.Time) {
	for i, a := range r.activity[:len(r.Settings.Sources)] {
		if i == source {
			continue
		}
		if unmatched += a.Recent.Unmatched; a.Heard.After(heard) {
			heard = a.Heard
		}
	}
	return unmatched, heard
}

// usualSilence returns how long a source may be silent without that being a problem: as long
// as the join is set to wait, or as long as a source with so few records may be by chance.
func (r *facts) usualSilence(a activity) time.Duration {
	const gaps = 20
	return max(time.Minute, spec.WholeWait(r.Settings), a.Heard.Sub(r.Shards[0].Created)/time.Duration(a.Ever.In)*gaps)
}

// mostlyDead reports an input whose recently settled records mostly became dead letters. It also
// requires that most arrivals do. Otherwise a lull would trigger it, when the only records to be
// settled are the few that time out from the busy period before.
func mostlyDead(r *facts, found *findings) {
	mostDie := func(f mark.Fates) bool { return f.In >= evidence && 2*f.Dead > f.In && 2*f.Fine < f.In }
	for _, a := range r.activity {
		if recent := a.Recent; recent.Dead >= evidence && recent.Dead > recent.Fine && (mostDie(recent) || mostDie(a.Ever)) {
			found.add("see why with worker tail --dead; mend that, then feed them again with worker retry",
				"%s: %s of the last %s records to be settled, or their rows, became dead letters", a, term.Count(recent.Dead), term.Count(recent.Dead+recent.Fine))
		}
	}
}
