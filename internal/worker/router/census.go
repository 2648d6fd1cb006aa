package router

import (
	"hash/maphash"
	"math"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
)

// This is how the router finds that a bucket has lost a key without a trace, as when its
// stream is purged, or a marker has gone unread.
//
// It keeps a census of the keys that it has read. If the stream has fewer subjects than that, it
// surveys the bucket from the side, and loads it again if a value is gone that should be there.
// A new router starts with a survey, and with the number of keys in its cursor.

// leastSurveyPause is the least time between surveys. They also take a fiftieth of the time at most.
const leastSurveyPause, surveyShare = 5 * time.Second, 50

// census is what the router knows of the keys of one load of a bucket.
type census struct {
	keys    map[uint64]keyState // by the hash of their subjects
	lasting uint64              // keys whose values never expire
	// doubted, if set, is a time after which the bucket is to be loaded again.
	doubted time.Time
	// inherited is nil once a survey has added what earlier routers have read.
	inherited *inheritance
	removed   uint64 // messages that the stream had lost by the last survey

	wanted     signal
	surveys    chan *survey
	asked      bool
	pending    *survey // waits until the reader has passed its end
	nextSurvey time.Time
}

// keyState is a key's last message.
type keyState struct {
	seq uint64
	// expires is when its value goes, in Unix nanoseconds: zero for a marker, and never for no TTL.
	expires int64
}

const never = math.MaxInt64

// inheritance is what a router is told of a bucket that earlier ones have read.
type inheritance struct {
	before, keys, messages uint64 // the furthest cursor, and its counts
	// suspect says that keys which are not there as they were are worth a load.
	suspect bool
}

var subjectSeed = maphash.MakeSeed()

func newCensus() *census { return &census{keys: map[uint64]keyState{}} }

func stateOf(e *shardlog.Entry, maxAge time.Duration) (subject uint64, _ keyState) {
	state := keyState{seq: e.Seq}
	if !shardlog.IsMarker(e) {
		if state.expires = never; lifeOf(e, maxAge) > 0 {
			state.expires = e.Stamp.Add(lifeOf(e, maxAge)).UnixNano()
		}
	}
	return maphash.String(subjectSeed, e.Subject), state
}

// note takes in a message, unless a later one of its key is known.
func (c *census) note(subject uint64, state keyState) {
	was := c.keys[subject]
	if was.seq >= state.seq {
		return
	}
	if was.expires == never {
		c.lasting--
	}
	if c.keys[subject] = state; state.expires == never {
		c.lasting++
	}
}

// reconcile forgets the keys that are gone by right, and reports whether any other is.
func (c *census) reconcile(found *survey) (lost bool) {
	for subject, state := range c.keys {
		switch left, there := found.keys[subject]; {
		case state.seq > found.last || left.seq >= state.seq:
		case state.expires > found.now.UnixNano(), there && state.expires == 0 && left.expires > 0:
			return true // a value has gone, or a marker has and left an earlier value
		default:
			delete(c.keys, subject)
		}
	}
	return false
}

// inheritBucket begins the census of a router that has just started.
func (s *sourceReader) inheritBucket() {
	c := newCensus()
	if s.table.census = c; s.noted.Seq <= 1 {
		return
	}
	fewer, expires := s.extent.Subjects() < s.cursor.Keys, s.extent.MaxAge > 0 || s.extent.OwnTTLs || s.extent.Evicts
	c.inherited = &inheritance{before: s.noted.Seq, keys: s.cursor.Keys, messages: s.cursor.Keys + s.cursor.Revisions}
	switch {
	case !s.mendsByReload():
		c.inherited.suspect = fewer && !expires
	case fewer && !expires:
		s.table.stale = true
	default:
		c.inherited.suspect = s.unreadFor() > s.trustedFor()
	}
}

// noteKeys has the cursor count the bucket's keys, if it is at the end of the last extent.
func (s *sourceReader) noteKeys() {
	if s.readsBucket() && s.cursor.Seq == s.extent.Last+1 {
		s.cursor.Keys, s.cursor.Revisions = s.extent.Subjects(), s.extent.Revisions
	}
}

// lacksKeys reports whether an extent that was just fetched proves that values are gone.
func (s *sourceReader) lacksKeys() bool {
	return !s.readsAhead() && !s.extent.Evicts && s.extent.Subjects() < s.table.census.lasting
}

// audit asks for a survey when there is cause, and marks the table stale if one shows a loss.
func (s *sourceReader) audit() {
	c := s.table.census
	if c.pending == nil && len(c.surveys) > 0 {
		c.pending = <-c.surveys
	}
	if found := c.pending; found != nil && s.cursor.Seq > found.end && !s.readsAhead() {
		if c.inherited != nil {
			s.takeInheritance(found)
		} else {
			c.nextSurvey = time.Now().Add(max(leastSurveyPause, surveyShare*found.took))
		}
		s.table.stale = s.table.stale || c.reconcile(found)
		c.pending, c.asked, c.removed = nil, false, found.removed
	}
	// The extent may be older than the last keys. With a history, a key may have lost only its last value.
	fewer := s.cursor.Seq <= s.extent.Last+1 && s.extent.Subjects() < uint64(len(c.keys))
	thinned := s.extent.History != 1 && s.extent.Last-s.extent.Messages() > c.removed
	if !c.asked && (c.inherited != nil || !s.readsAhead() && (fewer || thinned) && time.Now().After(c.nextSurvey)) {
		c.asked = true
		c.wanted.raise()
	}
}

// takeInheritance completes the census. A key that earlier routers read, and that has no message
// from their time, may have been overwritten, or removed while another was added.
func (s *sourceReader) takeInheritance(found *survey) {
	c := s.table.census
	for subject, state := range found.earlier {
		c.note(subject, state)
	}
	if c.inherited.suspect && (uint64(len(found.earlier)) < c.inherited.keys || found.explained < c.inherited.messages) {
		s.doubt()
	}
	c.inherited = nil
}
