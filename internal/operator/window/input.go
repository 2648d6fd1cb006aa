package window

import (
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/record"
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
		j.scheduler.closeDue()
	}
}

// End implements [operator.Input].
func (j *Join) End() { j.scheduler.end() }

// ClearTable implements [operator.Input].
func (j *Join) ClearTable(name string) { j.tables.Clear(name) }

// Add implements [operator.Input].
func (j *Join) Add(rec *record.Record) { j.add(rec, false) }

// AddAgain implements [operator.Input]. Dedupe lets the record through.
func (j *Join) AddAgain(rec *record.Record) { j.add(rec, true) }

func (j *Join) add(rec *record.Record, again bool) {
	if j.out.stopped {
		return
	}
	rec = j.reader.Open(rec)
	switch found := j.reader.Read(rec); {
	case found.Source >= len(j.join.Sources):
		j.addChange(rec, found)
	case found.Filtered:
		j.out.settle(operator.Filtered, rec, found)
	case len(found.RawKey) > 0 && found.Shard != j.shard:
		j.refuseWrongShard(rec, found)
	case found.Reason != "":
		j.out.refuse(rec, found.RawKey, found.Reason, found.Detail)
	case j.join.Timed() && j.clock.TooFarAhead(found.Time.UnixNano(), clock.Nanos(rec.Stored)):
		j.out.refuse(rec, found.RawKey, record.Invalid, "the record is dated "+found.Time.UTC().Format(time.RFC3339)+", over an hour after it arrived")
	default:
		j.addToWindows(rec, found, again)
	}
	j.fit()
}

// addToWindows decides about the source's record that has just been read.
func (j *Join) addToWindows(rec *record.Record, found *record.Reading, again bool) {
	a := arrival{retried: again}
	var err error
	if a.folds, err = j.folds.Take(rec, found); err != nil {
		j.out.refuse(rec, found.RawKey, record.Invalid, err.Error())
		return
	}
	stored := clock.Nanos(rec.Stored)
	var times sourceTimes
	if j.join.Timed() {
		a.Time = found.Time.UnixNano()
		if times = j.leaps.with(found.Source, a.Time, stored); j.clock.OwnTimeIsArrival() {
			j.scheduler.passInSteps(times.Believed)
		}
	}
	if !again && j.seen.Covers(found.Source) {
		if id, ok := j.seen.Identify(j.reader, rec); ok && j.seen.Repeats(found.Source, id, j.clock.Log) {
			j.out.settle(operator.Repeated, rec, found)
			return
		}
	}
	if j.join.Timed() {
		j.leaps.sources[found.Source] = times // only now, since a repeat confirms nothing
		j.clock.Observe(found.Source, times.Believed, stored)
		j.scheduler.closeDue()
	} else {
		a.Time = j.clock.TimeOfUntimed(stored)
	}

	j.groups.Arrivals++
	a.Arrival = j.groups.Arrivals
	g := j.groups.take(found.RawKey)
	if len(g.slices) == 0 {
		g.bare = j.folds.BareParts(rec, found)
	}
	refused := j.shape.add(g, a)
	if j.groups.put(g); refused != nil {
		j.out.refuse(rec, found.RawKey, refused.reason, refused.detail)
	} else {
		j.out.settle(operator.Added, rec, found)
	}
}

// addChange decides about the table's change that has just been read. A change that is filtered
// or refused may still remove its key.
func (j *Join) addChange(rec *record.Record, found *record.Reading) {
	if found.Incomplete {
		rec = j.tables.Complete(rec, found)
		found = j.reader.Read(rec)
	}
	here, accepted := found.Reaches(j.shard), found.Reason == "" && !found.Filtered
	switch {
	case found.Bare || here && found.Shard != j.shard:
		j.out.settle(operator.Copied, rec, found)
	case !here && len(found.RawKey) > 0 && !found.Ignored():
		j.refuseWrongShard(rec, found)
		return
	case found.Filtered:
		j.out.settle(operator.Filtered, rec, found)
	case found.Reason != "":
		j.out.refuse(rec, found.RawKey, found.Reason, found.Detail)
	default:
		j.out.settle(operator.Changed, rec, found)
	}
	if (accepted || here && found.Removes) && !j.out.stopped {
		j.tables.Apply(rec, found, j.rows.retry)
	}
}

func (j *Join) refuseWrongShard(rec *record.Record, found *record.Reading) {
	j.out.refuse(rec, found.RawKey, record.WrongShard, fmt.Sprintf(
		"the key belongs to shard %d of %d, but the record was published to shard %d", found.Shard, j.join.Shards, j.shard))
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

// AddRow implements [operator.Input]. The one record of a window's dead letter has the window's running
// values, and the row is made from those again.
func (j *Join) AddRow(members []record.Record) {
	for i := range members {
		if row, ok := j.folds.unpack(members[i].Data); ok && !j.out.stopped {
			j.rows.report(row)
		}
	}
	j.fit()
}
