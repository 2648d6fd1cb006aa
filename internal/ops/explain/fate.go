package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// outcome is the kind of a fate, in the words that its sentence starts with.
type outcome string

const (
	isJoined   outcome = "joined"
	isMatched  outcome = "matched"
	isAdded    outcome = "added"
	isWaiting  outcome = "waiting"
	isFiltered outcome = "filtered"
	isRepeated outcome = "repeated"
	isDropped  outcome = "dropped"
	isDead     outcome = "dead"
	isUnread   outcome = "not read yet"
	isSettling outcome = "being settled"
	isUnknown  outcome = "unknown"

	// These are of a table's change.
	isApplied    outcome = "applied"
	isIgnored    outcome = "ignored"
	removedKey   outcome = "removed the key"
	leftTheArray outcome = "took the record out of this array"
)

// fate is what became of a record.
type fate struct {
	probably bool
	outcome  outcome
	rest     string // of the sentence
	// missing are the sources that it has given up waiting for.
	missing []string
	reason  record.Reason // if it has a dead letter
}

func (f fate) String() string {
	if f.probably {
		return "probably " + string(f.outcome) + f.rest
	}
	return string(f.outcome) + f.rest
}

// and returns a fate whose sentence goes on with rest.
func (o outcome) and(rest string) fate { return fate{outcome: o, rest: rest} }

func (f fate) and(rest string) fate {
	f.rest += rest
	return f
}

func (f fate) lacking(missing []string) fate {
	f.missing = missing
	return f
}

func (f fate) guessed() fate {
	f.probably = true
	return f
}

// fate says what became of a record. It prefers what the shard committed to what a replay suggests.
func (q *search) fate(r *finding, h *searchedShard) fate {
	switch {
	case r.unrouted != nil:
		return r.unrouted.fate
	case r.letter != nil:
		return h.dead(r)
	case r.held != nil && (h.mark.Done == 0 || r.Seq <= h.mark.Seq):
		return h.waiting(r)
	case r.queued != nil, len(r.rowLetters) > 0:
		return h.joined(r)
	case h.mark == nil:
		return isUnknown.and(": the shard has lost the mark of how far it had read")
	case r.Seq > h.mark.Seq, r.Seq == h.mark.Seq && shardlog.IsPassed(r.Position):
		return isUnread.and(": it is in the shard's backlog")
	case h.mark.Done > 0 && r.replayed.fate == 0 && !r.replayed.missed:
		return isSettling.and(": the shard has committed only part of its last step")
	}

	if q.Table != "" {
		return h.changed(r)
	}
	doubts := q.doubts(r, h)
	switch {
	case h.faithful && r.replayed.fate != 0:
		return h.byReplay(r)
	case len(doubts) == 0:
		return h.joined(r)
	case !h.mayGuess(r):
		return isUnknown.and(": it may have joined, or " + strings.Join(doubts, ", or "))
	}
	return h.byReplay(r).guessed().and(" (by a replay of part of the log, or with other settings)")
}

// mayGuess reports whether a replay has seen enough of a record to suggest its fate, although the
// replay is not faithful: see searchedShard.faithful.
func (h *searchedShard) mayGuess(r *finding) bool {
	switch seen := r.replayed; {
	case seen.fate == 0:
		return false
	case seen.fate == operator.Filtered: // in a routed join, the router would already have filtered it by the same settings
		return !h.join.Routed()
	case r.logged.Before(h.warm):
		return seen.fate == operator.Row && h.counts(r.source).Repeated == 0
	}
	return true
}

func (h *searchedShard) counts(input string) *mark.SourceCounts {
	return h.mark.Counts.Source(spec.InputIndex(h.join, input))
}

// doubts lists what may have become of a record, other than joining a row. It is for a record that
// the shard has read, no longer holds, and has no dead letter for.
func (q *search) doubts(r *finding, h *searchedShard) (doubts []string) {
	counts := h.counts(r.source)
	if counts.Filtered > 0 && (!h.join.Routed() || r.replayed.fate == operator.Filtered) {
		doubts = append(doubts, "been filtered")
	}
	if counts.Repeated > 0 && !r.retried {
		doubts = append(doubts, "been a repeat")
	}
	if counts.Dropped > 0 || slices.ContainsFunc(h.mark.Tables, func(t tablestats.Stats) bool { return t.Dropped > 0 }) {
		doubts = append(doubts, "been dropped")
	}
	if h.mark.Counts.RowsFiltered > 0 {
		doubts = append(doubts, "had its row filtered")
	}
	deadRows := slices.ContainsFunc(h.mark.Counts.Sources, func(c mark.SourceCounts) bool { return slices.Max(c.DeadRows[:]) > 0 })
	if r.logged.Before(q.lettersSince) && (slices.Max(counts.Dead[:]) > 0 || deadRows) {
		doubts = append(doubts, "had a dead letter that is no longer stored")
	}
	if counts.Lost > 0 || h.damage != nil {
		doubts = append(doubts, "been waiting when the shard was damaged")
	}
	return doubts
}

func (h *searchedShard) dead(r *finding) fate {
	l := r.letter
	f := isDead.and(fmt.Sprintf(" (%s): %s", l.Reason, l.Detail))
	switch {
	case l.Reason == record.TooLarge && len(l.Records) > 0:
		f = h.joined(r).and(", but a row of it is " + f.String())
	case l.Reason == record.Overflow && r.replayed.rows > 0 && h.faithful:
		f = h.joined(r).and(", and then " + f.String())
	case l.Reason == record.WrongShard:
		f = f.and("; worker retry feeds it to the right one")
	}
	f.reason = l.Reason
	return f.lacking(l.Missing)
}

func (h *searchedShard) waiting(r *finding) fate {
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
		return h.joined(r).lacking(nil).and(", and open to more partners until " + until)
	case len(r.held.missing) == 0:
		return isMatched.and(", and waiting for the window to close at " + until)
	default:
		return isWaiting.and(" for " + english.WordSeries(r.held.missing, "and") + " until " + until)
	}
}

// joined is the fate of a record that is known to be in a match.
func (h *searchedShard) joined(r *finding) fate {
	if spec.FormOf(h.join) == spec.FormWindow {
		return isAdded.and(" to its " + english.PluralWord(int(spec.WindowsOfRecord(h.join.Window)), "window", ""))
	}
	seen, f := r.replayed, fate{outcome: isJoined, missing: r.replayed.missing}
	// A record that is still held has been in a match, but where or a table may have kept that
	// match from becoming a row.
	unsure := !h.faithful && r.held != nil && (h.join.Where != "" || len(h.join.Tables) > 0)
	if unsure || (seen.rows == 0 || !h.faithful) && (r.queued != nil || len(r.rowLetters) > 0 || len(seen.unmade) > 0) {
		f.outcome = isMatched
	}
	switch company := h.company(r); {
	case company == "":
		return f
	case h.faithful:
		return f.and(" " + company)
	default:
		return f.and(", probably " + company)
	}
}

func (h *searchedShard) byReplay(r *finding) fate {
	switch seen := r.replayed; seen.fate {
	case operator.Row:
		verb := isJoined
		if seen.rows == 0 {
			verb = isMatched
		}
		return verb.and(strings.TrimRight(" "+h.company(r), " ")).lacking(seen.missing)
	case operator.Added:
		return h.joined(r)
	case operator.Filtered:
		return isFiltered.and(": " + seen.detail)
	case operator.Repeated:
		dedupe := h.join.Sources[h.join.SourceIndex(r.source)].Dedupe
		return isRepeated.and(fmt.Sprintf(": a record with the same %s came within the %s before it",
			english.WordSeries(append([]string{"key"}, dedupe.By...), "and"), spec.DurationText(dedupe.Within)))
	case operator.Drop:
		if seen.detail != "" {
			return isDropped.and(": " + seen.detail)
		}
		return isDropped.and(fmt.Sprintf(": no matching record from %s arrived in time, and %s has unmatched: drop",
			english.WordSeries(seen.missing, "or"), r.source)).lacking(seen.missing)
	default:
		return fate{outcome: isDead, rest: fmt.Sprintf(" (%s), but its letter is no longer stored", seen.reason), missing: seen.missing, reason: seen.reason}
	}
}
