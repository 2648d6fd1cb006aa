package view

import (
	"cmp"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Tick implements [operator.Input]. Only a tick that moves the time gives rows. The router holds the time
// back while a table loads, so no row is made of a table that is half loaded.
func (v *View) Tick(t time.Time) {
	now := clock.Nanos(t)
	if now <= v.clock.Log || v.files {
		return
	}
	if !v.progress.Dated { // the rows that are due are dated now
		v.expireUpTo(now)
		v.clock.Pass(now)
		v.progress.Dated = true
	}
	v.settleUpTo(now)
	v.expireUpTo(now)
	v.clock.Pass(now)
	v.reader.Now = t
}

// NextTick implements [operator.Operator].
func (v *View) NextTick() (time.Time, bool) {
	next := min(v.nextDue(), v.tables.NextExpiry())
	if next == clock.Forever || v.files {
		return time.Time{}, false
	}
	return time.Unix(0, max(next, v.clock.Log+1)), true
}

// End implements [operator.Input].
func (v *View) End() {
	for v.nextDue() != clock.Forever {
		if !v.settleFirst() {
			return
		}
	}
}

// LimitClock implements [operator.Input]. A view has no event time to limit.
func (v *View) LimitClock(map[string]int64) {}

// ClearTable implements [operator.Input].
func (v *View) ClearTable(name string) {
	v.tables.Clear(name)
	v.touchChanged(Change{Kind: Reloaded, Stored: v.clock.Log})
}

// Add implements [operator.Input].
func (v *View) Add(rec *record.Record) {
	if v.out.stopped {
		return
	}
	rec = v.reader.Open(rec)
	found := v.reader.Read(rec)
	if found.Incomplete {
		rec = v.tables.Complete(rec, found)
		found = v.reader.Read(rec)
	}
	v.addChange(rec, found)
}

// AddAgain implements [operator.Input].
func (v *View) AddAgain(rec *record.Record) { v.Add(rec) }

// AddRow implements [operator.Input]. Each record that has no data, and a key in its header, asks for that key's row
// again. The forwarder sends such records if its target may have a row that a restore has undone. A record
// with no data and no key asks for every row, for a new target or a new reader.
func (v *View) AddRow(records []record.Record) {
	for i := range records {
		text := string(records[i].Header.Get(names.KeyHeader))
		switch key := names.ParseKey(text); {
		case len(records[i].Data) > 0:
		case text == "":
			v.giveAllAgain()
		case len(key) == len(spec.RowKey(v.join)):
			v.giveAgain(record.JoinKey(key))
		}
	}
}

// Refuse implements [operator.Input]. If the change's key can be told from its message, that key is removed.
func (v *View) Refuse(rec *record.Record, reason record.Reason, detail string) {
	if found := v.reader.ReadRefused(rec, reason, detail); found.Removes && found.Reaches(v.shard) {
		v.addChange(rec, found)
	} else {
		v.out.settle(operator.Dead, rec, found.Source, nil, reason, detail)
	}
}

// addChange reports the fate of the change just read, and applies it. A change that is filtered or
// refused may still remove its key.
func (v *View) addChange(rec *record.Record, found *record.Reading) {
	here := found.Reaches(v.shard)
	kind, reason, detail := operator.Changed, record.Reason(""), ""
	switch {
	case found.Bare || here && found.Shard != v.shard:
		kind = operator.Copied
	case !here && len(found.RawKey) > 0 && !found.Ignored():
		kind, reason = operator.Dead, record.WrongShard
		detail = fmt.Sprintf("the key belongs to shard %d of %d, but the record was published to shard %d", found.Shard, v.join.Shards, v.shard)
	case found.Filtered:
		kind = operator.Filtered
	case found.Reason != "":
		kind, reason, detail = operator.Dead, found.Reason, found.Detail
	}
	v.out.settle(kind, rec, found.Source, found.RawKey, reason, detail)
	if accepted := found.Reason == "" && !found.Filtered; !here || !accepted && !found.Removes {
		return
	}

	change := Change{Kind: v.kindOf(found), Position: rec.Position, Stored: cmp.Or(clock.Nanos(rec.Stored), v.clock.Log)}
	v.progress.Newest = max(v.progress.Newest, change.Stored)
	v.tables.Apply(rec, found, nil) // no row waits for a view's table
	v.touchChanged(change)
	v.expireUpTo(v.clock.Log) // the change may have run out before it came
	v.cold.Fit(v)
}

func (v *View) kindOf(found *record.Reading) ChangeKind {
	switch {
	case found.Truncates:
		return Truncated
	case found.Bare:
		return Left
	case found.Removes:
		return Deleted
	}
	return Written
}

// nextDue returns the log time at which the first touched row has settled.
func (v *View) nextDue() int64 {
	since := v.rows.firstTouched()
	if since == clock.Forever {
		return since
	}
	return since + max(int64(v.join.Settle), 1)
}

// settleUpTo decides about the rows that have settled by a time, each with the tables as they were when it was due.
func (v *View) settleUpTo(now int64) {
	for {
		due := v.nextDue()
		if expiry := v.tables.NextExpiry(); expiry <= min(due, now) && v.working() {
			v.expireUpTo(expiry)
			continue
		}
		if due > now {
			return
		}
		v.clock.Pass(due)
		v.reader.Now = clock.Time(v.clock.Log)
		if !v.settleFirst() {
			return
		}
	}
}

// expireUpTo lets entries expire, each at its own time.
func (v *View) expireUpTo(now int64) {
	for at := v.tables.NextExpiry(); at <= now && !v.files && v.working(); at = v.tables.NextExpiry() {
		v.clock.Pass(at)
		v.tables.Expire()
		v.touchChanged(Change{Kind: Expired, Stored: v.clock.Log})
	}
}

// working reports whether outcomes are still wanted, and can still be trusted.
func (v *View) working() bool { return !v.out.stopped && v.cold.Err() == nil }

// touchChanged touches the rows that the keys which have just changed may alter.
func (v *View) touchChanged(change Change) {
	if table, cleared := v.changed.takeClear(); cleared {
		all := change
		all.Table = table
		v.touchAll(&all)
	}
	for i := range v.changed.len() {
		table, key, group := v.changed.at(i)
		settings := &v.join.Tables[table]
		if v.files && table != root || spec.HasMany(settings) && len(group) == 0 { // with files, every row is still to be made
			continue
		}
		own := change
		if own.Table, own.key = table, string(key); spec.HasMany(settings) {
			v.touchLookers(table, group, &own)
			continue
		}
		if v.touchLookers(table, key, &own); table != root && spec.KeyedBySubject(settings) {
			if value, encoded := record.AppendDecodedKey(nil, key); encoded {
				v.touchLookers(table, value, &own)
			}
		}
	}
	v.changed.reset()
}

// touchLookers touches the rows that look a table up by a key.
func (v *View) touchLookers(table int, key []byte, change *Change) {
	if v.maker.byRowKey[table] {
		v.touch(key, change)
		return
	}
	for rowKey := range v.index.lookers(table, key) {
		v.touch(rowKey, change)
		v.cold.Fit(v)
	}
}

// touch has a key's row made again after settle, unless the key is another shard's.
func (v *View) touch(key []byte, change *Change) *row {
	r := v.rows.take(key)
	if r == nil {
		if v.reader.ShardOf(key) != v.shard {
			return nil
		}
		r = v.rows.add(key)
	}
	v.rows.touch(r, v.clock.Log, change)
	return r
}

func (v *View) touchAll(change *Change) {
	v.rows.changeAll(func(r *row) { v.rows.touch(r, v.clock.Log, change) }, func() { v.cold.Fit(v) })
}

// giveAllAgain is [View.giveAgain] for each key that has a row.
func (v *View) giveAllAgain() {
	change := &Change{Kind: Requested, Stored: v.clock.Log}
	v.progress.Dated = false
	v.rows.changeAll(func(r *row) {
		if r.state == Exists {
			v.rows.touch(r, v.clock.Log, change)
			r.again = true
		}
	}, func() { v.cold.Fit(v) })
}

// giveAgain has a key's row, or its removal, given after settle, even if that repeats what was given last.
func (v *View) giveAgain(key []byte) {
	if r := v.touch(key, &Change{Kind: Requested, Stored: v.clock.Log}); r != nil {
		r.again = true
	}
	v.cold.Fit(v)
}
