package match

import (
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// matcher finds the partners of records. Each value of the match setting has its own.
// A matcher loads from the cold part the records that it is about to look for.
type matcher interface {
	// arrive decides about a record that is stored but not yet waiting. The record must be
	// released or set to wait.
	arrive(r records.Ref)
	// expire decides about a record whose deadline has passed. The record must be released
	// or given a later deadline.
	expire(r records.Ref)
	// firstDeadline returns the deadline on the clock with which a record begins to wait.
	firstDeadline(r records.Ref) int64
	// lacking returns the sources that a waiting record has no partner from.
	lacking(r records.Ref) records.SourceSet

	partnerRule
	// alone reports whether a record that is stored but not yet waiting has no partner that waits.
	alone(r records.Ref) bool
	// dependents returns the waiting records that can be in no whole row without the waiting record r.
	dependents(r records.Ref) []records.Ref
}

// partnerRule is what [lateRecords] needs to know of a matcher.
type partnerRule interface {
	// partnerTimes returns the times at which a record of another source would match rec,
	// and false if records of the two sources never match each other directly.
	partnerTimes(rec *records.Slot, source int) (clock.Span, bool)
}

// traits are what the other parts of a [Join] need to know of its matcher.
type traits struct {
	// collected are the sources of which a row has an array of records, and not one record.
	collected records.SourceSet
	// picked are the sources that have pick.
	picked records.SourceSet
	// rowsAtClose says that a row is made only when its window closes, with the partners that have come by then.
	rowsAtClose bool
	// dueLast are the sources whose records expire after the others with the same deadline.
	dueLast records.SourceSet
	// longestDelay is [lookup.Config.LongestDelay].
	longestDelay int64
}

// matcherParts are the parts of a [Join] that a matcher works with.
type matcherParts struct {
	*settings
	clock    *clock.Clock
	waiting  *records.Waiting
	late     *lateRecords
	overflow *overflow
	fates    *fates
	rows     *rowMaker
	out      *emitter
}

// mode is a way of matching.
type mode struct {
	traits
	newMatcher func(matcherParts) matcher
}

// modeOf is the only code that reads the match setting.
func modeOf(join *spec.Spec) mode {
	wait := int64(spec.WholeWait(join))
	// An anchor must close while the partners that close with it are still held.
	partners := ^records.Only(anchor)
	var picked records.SourceSet
	for i := range join.Sources {
		if join.Sources[i].Pick != "" {
			picked |= records.Only(i)
		}
	}
	switch collects := join.Match == spec.MatchCollect; {
	case len(join.Sources) == 1:
		return mode{traits{rowsAtClose: collects, longestDelay: wait}, newSingleSource}
	case join.Match == spec.MatchOne:
		// A record may wait in a group that starts a whole wait after the record's own time.
		return mode{traits{longestDelay: 2 * wait}, newOne}
	case picked != 0 && collects:
		return mode{traits{collected: partners &^ picked, picked: picked, rowsAtClose: true, dueLast: partners, longestDelay: wait}, newCollectPicker}
	case picked != 0:
		return mode{traits{picked: picked, rowsAtClose: true, dueLast: partners, longestDelay: wait}, newAllPicker}
	case collects:
		return mode{traits{collected: partners, rowsAtClose: true, dueLast: partners, longestDelay: wait}, newCollect}
	default:
		return mode{traits{dueLast: partners, longestDelay: wait}, newAll}
	}
}

// singleSource is the matcher of a join with one source. Each record is a match by itself, so none waits.
type singleSource struct{ fates *fates }

func newSingleSource(p matcherParts) matcher { return singleSource{p.fates} }

func (m singleSource) arrive(r records.Ref) { m.fates.rowAlone(r) }
func (m singleSource) expire(r records.Ref) { m.fates.rowAlone(r) }

func (m singleSource) firstDeadline(r records.Ref) int64   { return m.fates.waiting.Slot(r).Time }
func (singleSource) lacking(records.Ref) records.SourceSet { return 0 }
func (singleSource) alone(records.Ref) bool                { return true }
func (singleSource) dependents(records.Ref) []records.Ref  { return nil }

func (singleSource) partnerTimes(*records.Slot, int) (clock.Span, bool) { return clock.Empty(), false }
