package records

import (
	"unsafe"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Waiting holds the records that wait for partners. A record is first added to the Store, then
// given to Identify, and then set to wait or released.
type Waiting struct {
	Store Store
	Index Index
	// Deadlines has the records that wait by the clock, and Holds those that wait in log time.
	Deadlines, Holds Timers
	// Expired remembers records that have stopped waiting.
	Expired Remembered
	// Overflowed remembers the records that max_waiting had no room for, and Followed
	// those that became dead letters because a partner had overflowed.
	Overflowed, Followed Remembered
	// Watcher may be nil.
	Watcher Watcher

	dueLast SourceSet
	// longestWait is the largest gap so far between a record's Slot.Time and its deadline on the clock.
	// largestShift is the most by which Refile has moved a record's Slot.Time past the record's own time.
	longestWait, largestShift int64

	memories  [3]*keyTimes // the three that are Remembered
	ring      *expiredRing // takes the place of the first in a replay of version 2
	cold      cold.Store
	spilled   spilled
	rescanner *Codec

	// Scratch space.
	trees                Group
	key, sub, due, frame []byte
}

// Watcher is told of each record that has entered or left the index.
type Watcher interface {
	Entered(r Ref)
	Left(r Ref)
	// Cleared says that every record has left the index, for the cold part.
	Cleared()
}

// NewWaiting returns a Waiting that is empty, or else awaits [Waiting.Restore] or [Waiting.TakeOver]. Among
// records with one deadline, those of the sources in dueLast fall due after the others.
func NewWaiting(codec *Codec, dueLast SourceSet, store cold.Store) *Waiting {
	join := codec.join
	w := &Waiting{Store: Store{codec: codec}, dueLast: dueLast, cold: store, trees: make(Group, len(join.Sources))}
	w.spilled.BySource = make([]sourceCount, len(join.Sources))
	w.clearHot()

	wait := spec.WholeWait(join)
	whileNeeded := max(join.Keep, 3*wait+join.Lateness+join.Idle)
	w.memories = [...]*keyTimes{
		newKeyTimes(store.Space("expired"), join.Keep, wait),
		newKeyTimes(store.Space("overflowed"), whileNeeded, wait),
		newKeyTimes(store.Space("followed"), whileNeeded, wait),
	}
	if w.Expired, w.Overflowed, w.Followed = w.memories[0], w.memories[1], w.memories[2]; codec.byV2() {
		w.ring = newExpiredRing(join.Shards)
		w.Expired = w.ring
	}
	return w
}

func (w *Waiting) clearHot() {
	w.Store = Store{codec: w.Store.codec}
	w.Index = newIndex(&w.Store)
	w.Deadlines, w.Holds = newTimers(w, 0, w.cold.Space("waiting")), newTimers(w, OnHold, w.cold.Space("on hold"))
}

// AnyOverflowed reports whether a record has ever been added to Overflowed.
func (w *Waiting) AnyOverflowed() bool { return w.memories[1].Added > 0 }

// Memories returns what is remembered of records that have left, which spills apart from the records that wait.
func (w *Waiting) Memories() []cold.Hot {
	return []cold.Hot{w.memories[0], w.memories[1], w.memories[2]}
}

// MemoriesSize is the sum of the HotSize of the Memories.
func (w *Waiting) MemoriesSize() int64 {
	return w.memories[0].HotSize() + w.memories[1].HotSize() + w.memories[2].HotSize()
}

// LimitMemories has each of the Memories know at most n records one by one.
func (w *Waiting) LimitMemories(n int) {
	for _, x := range w.memories {
		x.most = n
	}
}

// Slot returns the fixed-size part of a record.
func (w *Waiting) Slot(r Ref) *Slot { return w.Store.Slot(r) }

// Waits reports whether r, which may have been released, is still the waiting record from a place in the log.
func (w *Waiting) Waits(r Ref, at record.Position) bool {
	return r != None && w.Slot(r).Deadline != clock.Never && w.Slot(r).Position() == at
}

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
	timers.set(r, deadline)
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
	if _, waits := w.Deadlines.Soonest(); !waits {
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
