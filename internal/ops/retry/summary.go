package retry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// verdict is what a run makes of a letter.
type verdict int

const (
	fed verdict = iota
	fedAtRisk
	fedBefore
	mayRepeat
	mayDisplace
	keyless
	refused
	future
	noRecord
	tooLarge
	trimmed
	filtered
	noRow
	unsplit
	tableChange
	viewRow
	noHeader
	tooMixed
	windowClosed
)

func (v verdict) feeds() bool { return v == fed || v == fedAtRisk }

var explanations = map[verdict]string{
	fedAtRisk: "warning: some had joined before they overflowed, so rows may repeat",
	fedBefore: "already fed by another run",
	mayRepeat: "some had joined before they overflowed, so rows could repeat: to accept that, add --reason overflow",
	keyless:   "a retry cannot help a record without a key: correct it and publish it again",
	refused:   "a retry cannot help, because this join file refuses the record too: worker tail --dead says why",
	future:    "a retry cannot help yet, because the record is still dated over an hour ahead",
	noRecord:  "a retry cannot help, because the letter stands for a row or record that fits in no message: worker tail --dead says what to do",
	tooLarge:  "the record does not fit in a message beside the note of what was fed: raise the server's max_payload",
	trimmed:   "the record was too large for its letter, and the log no longer has it",

	mayDisplace: "a duplicate could take a later partner, or replace a newer record: to accept that, add --reason duplicate",
	filtered:    "this join file's where leaves the record out",
	noRow:       "the row's records were too large for its letter, which only points to them: correct the cause, and publish them again",
	unsplit:     "the message can be decoded now, but only the router can split it by each: publish it again",
	tableChange: "a table's change is never fed again, because it could undo a later one: publish the key's current record again",
	viewRow:     "a view's row needs no retry: it is given as soon as a change to its tables, or to the join file, lets it be made",
	noHeader:    "this join file reads a credential header that the letter leaves out, and the log no longer has it: publish the record again",
	tooMixed:    "too many fed and skipped letters alternate to remember which is which: mend the cause of the skipped ones, or add --abandon-skipped",

	windowClosed: "a retry cannot help, because the window has closed: for records like these, raise lateness",
}

const unknownSource = "unknown sources"

type outcome struct {
	category
	verdict verdict
}

// Summary is what a run did.
type Summary struct {
	dryRun bool
	counts map[outcome]int
}

// startOver resets the counts before another pass, keeping only the letters that were fed. The next pass will
// count those letters as fedBefore, so startOver subtracts them from that count in advance.
func (s *Summary) startOver() {
	counts := map[outcome]int{}
	for result, n := range s.counts {
		if result.verdict.feeds() {
			counts[result] = n
			counts[outcome{result.category, fedBefore}] -= n
		}
	}
	s.counts = counts
}

// Fed is how many letters were fed, or in a dry run would be.
func (s *Summary) Fed() (total int) {
	for result, n := range s.counts {
		if result.verdict.feeds() {
			total += n
		}
	}
	return total
}

// Lines has a line for each reason, source and verdict, and then the total.
func (s *Summary) Lines() (lines []string) {
	did, didNot := "fed", "skipped"
	if s.dryRun {
		did, didNot = "would feed", "would skip"
	}
	for _, result := range slices.SortedFunc(maps.Keys(s.counts), func(a, b outcome) int {
		return cmp.Or(cmp.Compare(a.verdict, b.verdict), cmp.Compare(a.reason, b.reason), cmp.Compare(a.source, b.source))
	}) {
		n, verb := s.counts[result], didNot
		if n <= 0 {
			continue
		}
		if result.verdict.feeds() {
			verb = did
		}
		line := fmt.Sprintf("%s %s %s of %s", verb, humanize.Comma(int64(n)), result.reason, result.source)
		if why := explanations[result.verdict]; why != "" {
			line += ": " + why
		}
		lines = append(lines, line)
	}
	return append(lines, fmt.Sprintf("%s %s in all", did, english.Plural(s.Fed(), "dead letter", "")))
}
