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

// outcome is the outcome that is being decided. It is its own [operator.Contents], so it must
// define every method of that interface itself.
type outcome struct {
	operator.Outcome

	missing records.SourceSet
	// store has the members. It is nil if the one member is unstored.
	store       *records.Store
	unstored    *record.Record
	unstoredKey []byte
	// asked are the places of the tables that were looked up, in order.
	asked []int
	// lacked is the table that has no record for the members, if that is why they are in no row.
	lacked *lookup.Table
	// abridgedBy can find the records that an abridged row does not list.
	abridgedBy *collect

	// These are the same for every outcome.
	*settings
	reader  *record.Reader
	codec   *records.Codec
	clock   *clock.Clock
	waiting *records.Waiting
	tables  *lookup.Tables
}

func (o *outcome) reset(kind operator.Kind, missing records.SourceSet, store *records.Store) *outcome {
	o.Kind, o.Members, o.missing, o.store = kind, o.Members[:0], missing, store
	o.Abridged, o.Reason, o.Detail, o.Last, o.Wait, o.asked, o.lacked = false, "", "", false, 0, o.asked[:0], nil
	return o
}

func memberOf(r records.Ref, rec *records.Slot, settled bool) operator.Member {
	return operator.NewMember(rec.Position(), int(rec.Source), settled, uint32(r))
}

func refOf(m operator.Member) records.Ref { return records.Ref(operator.HandleOf(m)) }

// include makes a record a member. A Row's members count as joined from then on.
func (o *outcome) include(r records.Ref) {
	rec := o.store.Slot(r)
	o.Members = append(o.Members, memberOf(r, rec, o.Kind != operator.Timeout && !rec.Is(records.Joined)))
	if o.Kind == operator.Row {
		rec.Flags |= records.Joined
	}
}

func (o *outcome) includeAll(g records.Group) {
	for _, r := range g {
		if r != records.None {
			o.include(r)
		}
	}
}

// fail turns a Row outcome into a dead letter: a DeadRow or, in a join with one source, a Dead outcome for the
// row's only record.
func (o *outcome) fail(reason record.Reason, detail string) {
	o.Kind, o.Reason, o.Detail = operator.DeadRow, reason, detail
	if len(o.join.Sources) == 1 {
		o.Kind = operator.Dead
	}
}

// drop leaves a row out, with no dead letter.
func (o *outcome) drop() {
	if o.Kind = operator.DroppedRow; len(o.join.Sources) == 1 {
		o.Kind = operator.Drop
	}
}

// RawKey fetches the key only when asked, since an old record's contents are in no CPU cache.
func (o *outcome) RawKey() []byte {
	if o.store == nil {
		return o.unstoredKey
	}
	return o.store.Key(refOf(o.Members[0]))
}

func (o *outcome) Time() time.Time { return time.Unix(0, o.clock.Log) }

func (o *outcome) Missing() []string {
	if o.lacked != nil {
		return append(o.namesOf(o.missing), o.lacked.Name)
	}
	return o.namesOf(o.missing)
}

func (o *outcome) Record(i int) record.Record {
	if o.store == nil {
		return *o.unstored
	}
	return o.store.Record(refOf(o.Members[i]))
}

func (o *outcome) ReadsHeader(i int, name string) bool {
	return o.reader.ReadsHeader(o.Members[i].Source, name)
}

func (o *outcome) OfTable() bool { return o.isTable(o.Members[0].Source) }

func (o *outcome) WhyFiltered() string {
	if o.Kind == operator.FilteredRow {
		return o.reader.WhyRowFiltered()
	}
	return o.reader.WhyFiltered()
}

func (o *outcome) Lookups() (lookups []operator.Lookup) {
	for _, place := range o.asked {
		t := o.tables.At(place)
		lookups = append(append(lookups, t.Describe(t == o.lacked)), t.MissesInside()...)
	}
	return lookups
}

func (o *outcome) Lacked() (table string, key []string) {
	if o.lacked == nil {
		return "", nil
	}
	return o.lacked.Name, o.lacked.AskedKey()
}

func (o *outcome) Unabridge() {
	if o.Abridged {
		o.abridgedBy.unabridge(o)
	}
}

func (o *outcome) Origin(i int) (_ record.Origin, stored int64) {
	r := refOf(o.Members[i])
	return o.store.Origin(r), o.store.Slot(r).Stored
}

// Matched implements [operator.Contents]. It returns a log time, except in a join on event time that can make
// a row when a wait ends. The log time at which a wait ends depends on how busy the shard is, so all rows of
// such a join go by event time.
func (o *outcome) Matched() (at int64, onEventTime bool) {
	matched := o.clock.Moment()
	if rows := &o.tables.Waiting; o.store == rows.Store {
		matched = rows.StartingWith(refOf(o.Members[0])).Matched
	}
	switch {
	case o.timed && o.rowsAtClose:
		return matched.Now, true
	case !o.timed || o.required == o.sources:
		return matched.Log, false
	}
	at = clock.Never
	if o.missing != 0 {
		at = matched.Now
	}
	for _, member := range o.Members { // a record that is dated ahead counts by its arrival
		r := refOf(member)
		at = max(at, min(o.store.Contents(r).Spans.Time(), o.store.Slot(r).Stored))
	}
	return at, true
}

// Earliest depends on the Join's state alone, and not on this outcome.
func (o *outcome) Earliest() int64 {
	earliest := o.waiting.Earliest(o.clock.ExpiredUpTo)
	if matched, _, waits := o.tables.Waiting.OldestTimes(); waits {
		var before int64 // how long before the match one of the row's records can be dated
		if len(o.join.Sources) > 1 {
			before = 2*int64(spec.WholeWait(o.join)) + 1
		}
		earliest = min(earliest, clock.EarlierBy(matched, before))
	}
	return earliest
}
