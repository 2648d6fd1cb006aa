package records

import (
	"encoding/binary"
	"fmt"
	"iter"
	"unsafe"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// A spilled record is in the space of its [Timers]. Its Key is its source and key. Its Sub is its time and then
// a number of its own. Its Due is its timer and then its stored time. Its Value is what a snapshot has of it.

// spilled sums up the records in the cold part.
type spilled struct {
	Records  int           `json:"records"`
	Cost     int64         `json:"cost"`
	BySource []sourceCount `json:"sources"`
	Ever     int64         `json:"ever"` // how many records have ever spilled
	// LongestWait is that of the [Waiting], which cannot find it again from the records.
	LongestWait int64 `json:"longest_wait"`
}

type sourceCount struct {
	Records   int `json:"records"`
	Unsettled int `json:"unsettled"`
	// Latest is a time that none of the records is filed after.
	Latest int64 `json:"latest"`
}

// count adds a record to the sums, or with n = -1 takes it away.
func (s *spilled) count(rec *Slot, cost uint32, n int) {
	s.Records, s.Cost = s.Records+n, s.Cost+int64(n)*int64(cost)
	own := &s.BySource[rec.Source]
	if own.Records == 0 || rec.Time > own.Latest {
		own.Latest = rec.Time
	}
	if own.Records += n; !rec.Is(Joined) {
		own.Unsettled += n
	}
}

// Len is the number of records, in both parts.
func (w *Waiting) Len() int { return w.Store.count + w.spilled.Records }

// Cost is what the records of both parts count against max_waiting.
func (w *Waiting) Cost() int64 { return w.Store.cost + w.spilled.Cost }

// ColdUnsettled is how many of a source's records in the cold part are in no row.
func (w *Waiting) ColdUnsettled(source int) int { return w.spilled.BySource[source].Unsettled }

// HotSize implements [cold.Hot] for the records. What is remembered of other records is in [Waiting.Memories].
func (w *Waiting) HotSize() int64 {
	const perSlot = unsafe.Sizeof(Slot{}) + 2*unsafe.Sizeof(timer{}) + 2*unsafe.Sizeof(indexEntry{})
	s := &w.Store
	return int64(int(s.issued)*int(perSlot) + cap(s.origins)*int(unsafe.Sizeof(s.origins[0])) + s.arena.Used())
}

// Spill implements [cold.Hot]. Every Ref is void afterwards.
func (w *Waiting) Spill() {
	for _, timers := range [...]*Timers{&w.Deadlines, &w.Holds} {
		for r := range w.Store.All {
			if rec := w.Slot(r); rec.Flags&OnHold == timers.kind {
				w.frame = w.Store.AppendFrame(w.frame[:0], r)
				w.freeze(timers, rec, w.Store.Key(r), w.frame)
				w.spilled.count(rec, rec.cost, 1)
			}
		}
	}
	if w.Watcher != nil {
		w.Watcher.Cleared()
	}
	w.clearHot()
}

func (w *Waiting) freeze(timers *Timers, rec *Slot, key, frame []byte) {
	w.spilled.Ever++
	t := timerOf(rec, None, w.dueLast)
	w.key = append(append(w.key[:0], rec.Source), key...)
	w.sub = cold.AppendTime(cold.AppendTime(w.sub[:0], rec.Time), w.spilled.Ever)
	w.due = binary.BigEndian.AppendUint64(cold.AppendTime(w.due[:0], t.deadline), t.order)
	w.due = cold.AppendTime(binary.BigEndian.AppendUint32(w.due, t.index), rec.Stored)
	timers.space.Add(cold.Entry{Key: w.key, Sub: w.sub, Due: w.due, Value: frame})
}

// readColdFirst must follow each change to the space.
func (ts *Timers) readColdFirst() {
	ts.coldFirst, ts.coldStored = noTimer, 0
	if due := ts.space.FirstDue(); due != nil {
		ts.coldFirst = timer{deadline: cold.Time(due), order: binary.BigEndian.Uint64(due[8:]), index: binary.BigEndian.Uint32(due[16:])}
		ts.coldStored, ts.soonest = cold.Time(due[20:]), min(ts.soonest, ts.coldFirst.deadline)
	}
}

// Load brings to memory the records that have the key of r, and one of some sources, and a time in a span.
// It must come before the index is asked for them. Trees that the index has returned before are void.
func (w *Waiting) Load(r Ref, sources SourceSet, span clock.Span) {
	if w.spilled.Records > 0 {
		w.loadKey(w.Store.Key(r), sources, span)
	}
}

// OfKey brings the records of a key to memory, and yields them by source and time.
func (w *Waiting) OfKey(key []byte) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		w.loadKey(key, ^SourceSet(0), clock.Always())
		for _, tree := range w.Index.ofKey(key, make(Group, len(w.trees))) {
			if !w.Store.Ascend(tree, clock.Always(), yield) {
				return
			}
		}
	}
}

func (w *Waiting) loadKey(key []byte, sources SourceSet, span clock.Span) {
	w.key = append(append(w.key[:0], 0), key...)
	for source := range w.spilled.BySource {
		if w.key[0] = byte(source); sources.Has(source) {
			w.loadFrom(&w.Deadlines, span)
			w.loadFrom(&w.Holds, span)
		}
	}
}

func (w *Waiting) loadFrom(timers *Timers, span clock.Span) {
	w.sub = cold.AppendTime(w.sub[:0], span.From)
	for timers.anyCold() && w.mayBeCold(int(w.key[0]), span) {
		e, found := timers.space.Seek(w.key, w.sub)
		if !found || cold.Time(e.Sub) > span.To {
			return
		}
		w.sub = append(append(w.sub[:0], e.Sub...), 0)
		w.thaw(timers, e)
	}
}

func (w *Waiting) thawFirst(timers *Timers) {
	if e, found := timers.space.First(); found {
		w.thaw(timers, e)
	} else { // the cold part has failed
		timers.coldFirst = noTimer
	}
}

// thaw moves a record to memory. It scans the record with a second reader, since the first may be
// in the middle of a record that is borrowed.
func (w *Waiting) thaw(timers *Timers, e cold.Entry) {
	if w.rescanner == nil {
		w.rescanner, _ = w.Store.codec.Twin()
	}
	w.rescanner.reader.Now = w.Store.codec.reader.Now
	var r Ref
	was, held, err := w.Store.ParseFrame(e.Value)
	if err == nil {
		r, err = w.Store.AddAgainWith(w.rescanner, &was, held)
	}
	if err != nil {
		w.cold.Fail(fmt.Errorf("a waiting record: %w", err))
	} else {
		w.spilled.count(&was, w.Slot(r).cost, -1)
		w.waitAsBefore(r, &was)
		timers.space.Remove(e)
	}
	timers.readColdFirst()
}

// OldestStored returns about the earliest time at which a waiting record was stored, or zero. Of the
// records in the cold part, it knows only those that fall due first.
func (w *Waiting) OldestStored() (oldest int64) {
	if r := w.Store.oldest; r != None {
		oldest = w.Slot(r).Stored
	}
	for _, stored := range [...]int64{w.Deadlines.coldStored, w.Holds.coldStored} {
		if stored != 0 && (oldest == 0 || stored < oldest) {
			oldest = stored
		}
	}
	return oldest
}

// Reschedule gives a new deadline to each record of some sources that waits by the clock, in both parts.
func (w *Waiting) Reschedule(sources SourceSet, deadline func(*Slot) int64) {
	for r := range w.Store.All {
		if rec := w.Slot(r); sources.Has(int(rec.Source)) && !rec.Is(OnHold) {
			w.Wait(r, deadline(rec))
		}
	}
	old := w.Deadlines.space.Detach()
	defer old.Clear()
	w.eachCold(old, func(_ cold.Entry, rec *Slot, held Contents) {
		if sources.Has(int(rec.Source)) {
			rec.Deadline = deadline(rec)
			w.longestWait = max(w.longestWait, rec.Deadline-rec.Time)
		}
		w.frame = appendFrame(w.frame[:0], rec, held)
		w.freeze(&w.Deadlines, rec, held.Key, w.frame)
	})
	w.Deadlines.readColdFirst()
}

func (w *Waiting) eachCold(space cold.Space, visit func(cold.Entry, *Slot, Contents)) {
	for e := range space.All() {
		rec, held, err := w.Store.ParseFrame(e.Value)
		if err != nil {
			w.cold.Fail(fmt.Errorf("a waiting record: %w", err))
			return
		}
		visit(e, &rec, held)
	}
}
