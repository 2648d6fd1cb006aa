package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/state"
)

// fate is what became of a record.
type fate struct {
	text string
	// missing are the sources that it has given up waiting for.
	missing []string
}

// fate trusts what was committed before what a replay suggests.
func (q *search) fate(r *finding, h *home) fate {
	switch {
	case r.letter != nil:
		return h.dead(r)
	case r.held != nil && (h.mark.Done == 0 || r.Seq <= h.mark.Seq):
		return fate{text: h.waiting(r)}
	case h.mark == nil:
		return fate{text: "unknown: the shard has lost the mark of how far it had read"}
	case r.Seq > h.mark.Seq:
		return fate{text: "not read yet: it is in the shard's backlog"}
	case h.mark.Done > 0 && r.replayed.fate == 0:
		return fate{text: "being settled: the shard has committed only part of its last step"}
	}

	doubts := q.doubts(r, h)
	switch {
	case h.faithful && r.replayed.fate != 0:
		return h.byReplay(r)
	case len(doubts) == 0:
		return h.joined(r)
	case r.replayed.fate == 0, r.replayed.fate != state.Row && r.logged.Before(h.warm):
		return fate{text: "unknown: it may have joined, or " + strings.Join(doubts, ", or ")}
	}
	guess := h.byReplay(r)
	guess.text = "probably " + guess.text + " (by a replay of part of the log, or with other settings)"
	return guess
}

// doubts are what else than a row can have become of a record that has been
// read, is not held, and has no letter.
func (q *search) doubts(r *finding, h *home) (doubts []string) {
	counts := h.mark.Counts.Source(h.join.SourceIndex(r.source))
	if counts.Dropped > 0 {
		doubts = append(doubts, "been dropped")
	}
	if r.logged.Before(q.lettersSince) && slices.Max(counts.Dead[:]) > 0 {
		doubts = append(doubts, "had a dead letter that is no longer stored")
	}
	if counts.Lost > 0 || h.damage != nil {
		doubts = append(doubts, "been waiting when the shard was damaged")
	}
	return doubts
}

func (h *home) dead(r *finding) fate {
	l := r.letter
	text := fmt.Sprintf("dead (%s): %s", l.Reason, l.Detail)
	switch {
	case l.Reason == record.TooLarge && len(l.Records) > 0:
		text = h.joined(r).text + ", but a row of it is " + text
	case l.Reason == record.Overflow && r.replayed.rows > 0 && h.faithful:
		text = h.joined(r).text + ", and then " + text
	case l.Reason == record.WrongShard:
		text += "; worker retry feeds it to the right one"
	}
	return fate{text, l.Missing}
}

func (h *home) waiting(r *finding) string {
	until := moment(r.held.until)
	switch {
	case !r.held.onHold.IsZero():
		until = moment(r.held.onHold) + " at least, since it or its partner arrived behind the shard's clock, which is at " + moment(h.mark.Clock)
	case h.join.Timed() && h.mark.Clock.IsZero():
		until += " on the shard's clock, which starts once every source has been heard or is idle"
	case h.join.Timed():
		until += " on the shard's clock, which is at " + moment(h.mark.Clock)
	case r.held.until.After(h.log.Now):
		until += ", " + length(r.held.until.Sub(h.log.Now)) + " from now"
	}
	switch {
	case r.held.joined:
		return h.joined(r).text + ", and open to more partners until " + until
	case len(r.held.missing) == 0:
		return "matched, and waiting for the window to close at " + until
	default:
		return "waiting for " + english.WordSeries(r.held.missing, "and") + " until " + until
	}
}

// joined is the fate of a record that is known to be in a row.
func (h *home) joined(r *finding) fate {
	if r.replayed.rows == 0 {
		return fate{text: "joined"}
	}
	if h.faithful {
		return fate{"joined " + r.replayed.company(), r.replayed.missing}
	}
	return fate{"joined, probably " + r.replayed.company(), r.replayed.missing}
}

func (h *home) byReplay(r *finding) fate {
	switch seen := r.replayed; seen.fate {
	case state.Row:
		return fate{"joined " + seen.company(), seen.missing}
	case state.Drop:
		return fate{fmt.Sprintf("dropped: no matching record from %s arrived in time, and %s has unmatched: drop",
			english.WordSeries(seen.missing, "or"), r.source), seen.missing}
	default:
		return fate{fmt.Sprintf("dead (%s), but its letter is no longer stored", seen.reason), seen.missing}
	}
}

// company says whom a record joined.
func (r replayed) company() string {
	partners := r.partners
	if len(partners) > mostPartners {
		partners = append(slices.Clone(partners[:mostPartners]), "more")
	}
	text := "alone"
	if len(partners) > 0 {
		text = "with " + english.WordSeries(partners, "and")
	}
	if r.rows > 1 {
		text += fmt.Sprintf(", in %d rows", r.rows)
	}
	if len(r.missing) > 0 {
		text += ", with nothing from " + english.WordSeries(r.missing, "or")
	}
	return text
}
