package records

import (
	"unsafe"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
)

// Waiting holds the records that wait for partners. A record is first added to the Store, then
// given to Identify, and then set to wait or released.
type Waiting struct {
	Store Store
	Index Index
	// Deadlines has the records that wait by the clock, and Holds those that wait in log time.
	Deadlines, Holds Timers
	// Expired remembers records that have stopped waiting.
	Expired ExpiredKeys
	// Watcher may be nil.
	Watcher Watcher

	dueLast SourceSet
	// longestWait is the largest gap so far between a record's Slot.Time and its deadline on the clock.
	// largestShift is the most by which Refile has moved a record's Slot.Time past the record's own time.
	longestWait, largestShift int64
}

// Watcher is told of each record that has entered or left the index.
type Watcher interface {
	Entered(r Ref)
	Left(r Ref)
}

// NewWaiting returns a Waiting with no records. Among records with one deadline, those of
// the sources in dueLast fall due after the others.
func NewWaiting(codec *Codec, dueLast SourceSet) *Waiting {
	w := &Waiting{Store: Store{codec: codec}, Expired: newExpiredKeys(codec.join.Shards), dueLast: dueLast}
	sources := len(codec.join.Sources)
	w.Index, w.Deadlines, w.Holds = newIndex(&w.Store), newTimers(&w.Store, 0, sources), newTimers(&w.Store, OnHold, sources)
	return w
}

// Slot returns the fixed-size part of a record.
func (w *Waiting) Slot(r Ref) *Slot { return w.Store.Slot(r) }

// Wait makes a record findable by its partners until a deadline on the clock, in place of any earlier deadline.
func (w *Waiting) Wait(r Ref, deadline int64) { w.waitOn(&w.Deadlines, r, deadline) }

// Hold is Wait with a deadline in log time.
func (w *Waiting) Hold(r Ref, deadline int64) { w.waitOn(&w.Holds, r, deadline) }

// WaitLike has a record wait as long as another does, on the clock or in log time.
func (w *Waiting) WaitLike(r Ref, other *Slot) {
	timers := &w.Deadlines
	if other.Is(OnHold) {
		timers = &w.Holds
	}
	w.waitOn(timers, r, other.Deadline)
}

func (w *Waiting) waitOn(timers *Timers, r Ref, deadline int64) {
	rec := w.Slot(r)
	if r == w.Store.borrowed.ref {
		w.Store.copyIn()
	}
	if rec.Deadline == clock.Never {
		if w.Index.add(r); w.Watcher != nil {
			w.Watcher.Entered(r)
		}
	}
	if timers == &w.Deadlines {
		w.longestWait = max(w.longestWait, deadline-rec.Time)
	}
	timers.set(r, deadline, w.dueLast.Has(int(rec.Source)))
}

// Refile changes the time under which a record will be indexed to t. The record must not be waiting yet.
func (w *Waiting) Refile(rec *Slot, t int64) {
	w.largestShift, rec.Time = max(w.largestShift, t-rec.Time), t
}

// Release lets go of a record, whether or not it waits.
func (w *Waiting) Release(r Ref) {
	if w.Slot(r).Deadline != clock.Never {
		if w.Index.remove(r); w.Watcher != nil {
			w.Watcher.Left(r)
		}
	}
	w.Store.Remove(r)
}

// Earliest returns a time that no record waiting by the clock is dated before. It is no later
// than expiredUpTo, which is [clock.Clock.ExpiredUpTo].
func (w *Waiting) Earliest(expiredUpTo int64) int64 {
	if w.Deadlines.count == 0 {
		return expiredUpTo
	}
	deadline := max(w.Deadlines.soonest, clock.EarlierBy(expiredUpTo, 1))
	return min(expiredUpTo, clock.EarlierBy(deadline, w.longestWait+w.largestShift))
}

// Footprint returns the bytes that are set aside for records, in use or not.
func (w *Waiting) Footprint() int {
	timers := cap(w.Deadlines.heap)
	for _, q := range w.Deadlines.queues {
		timers += cap(q.timers)
	}
	return len(w.Store.pages)*int(unsafe.Sizeof([pageSize]Slot{})) +
		timers*int(unsafe.Sizeof(timer{})) +
		cap(w.Index.entries)*int(unsafe.Sizeof(indexEntry{})) +
		w.Store.arena.Footprint()
}
