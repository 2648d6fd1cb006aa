package reader

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// A subject such as orders.* may be in several streams, and another may be created at any moment. Its
// messages must be merged in their turn, or their partners would time out. So the merge passes a time only
// after the server has said, later than that time, that no other stream holds the subject.
//
// The server lets no two streams listen on the same subject. So while one stream listens on all of an input's
// subject, which is the usual case, nothing is asked and nothing waits.

// ErrNewStream says that an input has a stream for which the set has no reader.
var ErrNewStream = errors.New("another stream holds a source's subject")

// LookUp is [source.Origins.LookUp].
type LookUp func(ctx context.Context, input int, reading []string) (found bool, _ error)

// A lookup is followed by a pause of at least lookupPause, and of lookupShare times as long as it took. In a
// cluster, one server answers the lookups of all joins.
const lookupPause, lookupShare = 20 * time.Millisecond, 4

// streamLookup watches for further streams of one input.
type streamLookup struct {
	input   int
	readers []*State
	// knownTo is a time before which no other stream stored a message of the input.
	knownTo time.Time
	next    time.Time // when the server may be asked again
}

// holdsBack reports whether an unknown stream may have a message from before t.
func (l *streamLookup) holdsBack(t time.Time) bool { return l.isNeeded() && t.After(l.knownTo) }

// isNeeded reports whether an unknown stream may hold some of the input's subject.
func (l *streamLookup) isNeeded() bool {
	return !slices.ContainsFunc(l.readers, func(s *State) bool { return s.extent.HoldsAll })
}

// advance asks the server, unless it is too early. due is a time that the server is known to have reached.
func (l *streamLookup) advance(ctx context.Context, lookUp LookUp, due time.Time) error {
	start := time.Now()
	if start.Before(l.next) {
		return nil
	}
	if err := l.readers[0].refresh(ctx); err != nil { // for the server's time
		return err
	}
	var reading []string
	for _, s := range l.readers {
		reading = append(reading, s.Origin.Stream)
	}
	if found, err := lookUp(ctx, l.input, reading); err != nil {
		return err
	} else if found {
		return ErrNewStream
	}
	l.knownTo = slices.MaxFunc([]time.Time{l.knownTo, l.readers[0].extent.Now, due}, time.Time.Compare)
	l.next = time.Now().Add(max(lookupPause, min(lookupShare*time.Since(start), time.Second)))
	return nil
}

// watchForStreams adds a reader to its input's lookup. The readers of one input must be added in a row.
func (set *Set) watchForStreams(input int, s *State) {
	if len(set.lookups) == 0 || set.lookups[len(set.lookups)-1].input != input {
		set.lookups = append(set.lookups, &streamLookup{input: input})
	}
	l := set.lookups[len(set.lookups)-1]
	l.readers = append(l.readers, s)
}

// heldBack returns a lookup that must be made before the merge passes t, or nil.
func (set *Set) heldBack(t time.Time) *streamLookup {
	for _, l := range set.lookups {
		if l.holdsBack(t) {
			return l
		}
	}
	return nil
}

// lookUpStreams makes the lookups that hold back a reader's turn, as far as their pauses allow.
func (set *Set) lookUpStreams(ctx context.Context, turn Reader) error {
	for _, l := range set.lookups {
		if l.holdsBack(turn.completeTo) {
			if err := l.advance(ctx, set.lookUp, turn.completeTo); err != nil {
				return err
			}
		}
	}
	return nil
}

// loadsBefore orders two streams of one table while both are loading, by their heads' stored times, so that
// a key that is in both ends with its last change. A stream without a head may yet have the earlier one.
func loadsBefore(head, other *shardlog.Entry) bool {
	return other != nil && (head == nil || head.Stamp.Before(other.Stamp))
}
