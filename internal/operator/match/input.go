package match

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Tick implements [operator.Input].
func (j *Join) Tick(t time.Time) {
	j.reader.Now = j.clock.Present(t)
	j.scheduler.passInSteps(j.clock.OfTick(t))
}

// NextTick implements [operator.Operator].
func (j *Join) NextTick() (time.Time, bool) {
	if j.tables.AwaitsLimit() { // a new limit comes only with the time
		return time.Unix(0, j.clock.Log+1), true
	}
	if next := j.scheduler.next(); next != clock.Forever {
		return time.Unix(0, next), true
	}
	return time.Time{}, false
}

// LimitClock implements [operator.Input].
func (j *Join) LimitClock(earliest map[string]int64) {
	if j.tables.SetLimits(earliest, j.rows.retry); j.clock.SetLimits(earliest) {
		j.scheduler.expire()
	}
}

// End implements [operator.Input].
func (j *Join) End() { j.scheduler.end() }

// ClearTable implements [operator.Input].
func (j *Join) ClearTable(name string) { j.tables.Clear(name) }

// Add implements [operator.Input].
func (j *Join) Add(rec *record.Record) {
	j.add(rec, false)
	j.cold.Fit(j)
}

// AddAgain implements [operator.Input]. Dedupe lets the record through.
func (j *Join) AddAgain(rec *record.Record) {
	j.add(rec, true)
	j.cold.Fit(j)
}

func (j *Join) add(rec *record.Record, again bool) {
	if j.out.stopped {
		return
	}
	rec = j.reader.Open(rec)
	found := j.reader.Read(rec)
	switch {
	case j.isTable(found.Source):
		j.addChange(rec, found)
	case found.Filtered:
		j.out.settle(operator.Filtered, rec, found)
	case len(found.RawKey) > 0 && found.Shard != j.shard:
		j.out.refuseWrongShard(rec, found)
	case found.Reason != "":
		j.out.refuse(rec, found.RawKey, found.Reason, found.Detail)
	case j.timed && j.clock.TooFarAhead(found.Time.UnixNano(), clock.Nanos(rec.Stored)):
		j.out.refuse(rec, found.RawKey, record.Invalid, "the record is dated "+found.Time.UTC().Format(time.RFC3339)+", over an hour after it arrived")
	case !again && j.seen.Covers(found.Source) && j.repeats(rec, found):
		j.out.settle(operator.Repeated, rec, found)
	default:
		j.match(rec, found, again)
	}
}

// repeats reports whether the record just read has been seen before, and else remembers it.
func (j *Join) repeats(rec *record.Record, found *record.Reading) bool {
	id, ok := j.seen.Identify(j.reader, rec)
	if !ok {
		return false
	}
	if j.clock.OwnTimeIsArrival() {
		j.scheduler.passInSteps(found.Time.UnixNano())
	}
	return j.seen.Repeats(found.Source, id, j.clock.Log)
}

// match gives the record just read to the matcher.
func (j *Join) match(rec *record.Record, found *record.Reading, again bool) {
	var flags records.Flags
	if again && j.holdsLate() {
		flags = records.Retried
	}
	if len(found.RawKey) == 0 && !spec.Keyless(j.join) { // a record that lacks its key, and was not refused for that, can have no partner
		j.fates.rowAlone(j.waiting.Store.Borrow(rec, found, j.clock.Now, flags))
		j.makeRoom(records.None, rec.Position)
		return
	}
	var t int64
	if j.timed {
		if t = found.Time.UnixNano(); j.clock.OwnTimeIsArrival() {
			j.scheduler.passInSteps(t)
		}
		j.clock.Observe(found.Source, t, clock.Nanos(rec.Stored))
		j.scheduler.expire()
	} else {
		t = j.clock.TimeOfUntimed(clock.Nanos(rec.Stored))
	}
	r := j.waiting.Store.Borrow(rec, found, t, flags)
	if !j.waiting.AnyOverflowed() || j.overflow.admit(r, again, j.matcher) {
		j.matcher.arrive(r)
	}
	j.scheduler.expireInPlace() // a record behind the clock may be due already
	j.makeRoom(r, rec.Position)
}

// addChange decides about the table's change that has just been read. A change that is filtered
// or refused may still remove its key.
func (j *Join) addChange(rec *record.Record, found *record.Reading) {
	if found.Incomplete {
		rec = j.tables.Complete(rec, found)
		found = j.reader.Read(rec)
	}
	here, accepted := found.Reaches(j.shard), found.Reason == "" && !found.Filtered
	if here && found.Removes && !accepted {
		j.rows.changeTable(rec, found)
	}
	switch {
	case found.Bare || here && found.Shard != j.shard:
		j.out.settle(operator.Copied, rec, found)
	case !here && len(found.RawKey) > 0 && !found.Ignored():
		j.out.refuseWrongShard(rec, found)
		return
	case found.Filtered:
		j.out.settle(operator.Filtered, rec, found)
	case found.Reason != "":
		j.out.refuse(rec, found.RawKey, found.Reason, found.Detail)
	default:
		j.out.settle(operator.Changed, rec, found)
	}
	if accepted {
		j.rows.changeTable(rec, found)
	}
}

// Refuse implements [operator.Input]. If the refused record is a table's change, and its key can be told from
// its message, that key is removed from the table.
func (j *Join) Refuse(rec *record.Record, reason record.Reason, detail string) {
	if found := j.reader.ReadRefused(rec, reason, detail); found.Removes && found.Reaches(j.shard) {
		j.addChange(rec, found)
	} else {
		j.out.refuse(rec, nil, reason, detail)
	}
}

// AddRow implements [operator.Input]. The records of the retried row skip matching, and go straight to the
// table lookups as one row. So they meet no other record, and no other row is repeated.
func (j *Join) AddRow(members []record.Record) {
	row, key := &lookup.Row{Matched: j.clock.Moment(), Missing: j.sources}, []byte(nil)
	for i := range members {
		rec := &members[i]
		found := j.reader.Read(rec)
		if spec.KindOf(j.join, found.Source) != spec.SourceInput || found.Data == nil || j.out.stopped {
			continue
		}
		key = append(key[:0], found.RawKey...)
		held := j.codec.Contents(rec, found.Source, key, found.Data)
		held.Data, _ = j.reader.Scan(found.Source, rec) // for its time, even if it is filtered now
		slot := records.Slot{Seq: rec.Seq, Index: rec.Index, Source: uint8(found.Source), Flags: records.Joined, Stored: clock.Nanos(rec.Stored)}
		row.Members = append(row.Members, j.tables.Waiting.Store.AddScanned(slot, &held))
		row.Missing &^= records.Only(found.Source)
	}
	if row.Members != nil && j.tables.Waiting.Add(row) {
		j.rows.resume(row)
	}
	j.makeRoom(records.None, record.Position{})
	j.cold.Fit(j)
}
