package match

import (
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
)

// outcome is one decision of a [Join]. It, and all that its methods return
// without copying, is valid only during the call that reports it.
type outcome struct {
	operator.Outcome

	core    *Join
	key     []byte // of one that is only passing
	missing sourceSet
	store   *store // where the members are; nil for one that is only passing
	passing *record.Record
	// lacked is the table that has no record for the members, if that is their fate.
	lacked *lookupTable
	// asked are the places of the tables that were looked up, in order.
	asked []int
}

// RawKey returns the key as one text, with no copy. It is fetched only now, since an
// old record's contents are in no cache.
func (o *outcome) RawKey() []byte {
	if o.store == nil {
		return o.key
	}
	return o.store.key(refOf(o.Members[0]))
}

// Missing returns the names of the sources that had no matching record, and of a table that [outcome.Lacked] one.
func (o *outcome) Missing() []string {
	if o.lacked != nil {
		return append(o.core.namesOf(o.missing), o.lacked.Name)
	}
	return o.core.namesOf(o.missing)
}

// OfTable reports whether the one member is a table's change, whose data may be any body.
func (o *outcome) OfTable() bool { return o.Members[0].Source >= len(o.core.join.Sources) }

// Record returns the record of Members[i].
func (o *outcome) Record(i int) record.Record {
	if o.store == nil {
		return *o.passing
	}
	return o.core.record(o.store, refOf(o.Members[i]))
}

// Lacked returns the table that had no record for the members, if that is why they
// are in no row, and the key that it was asked for. A null one has no parts.
func (o *outcome) Lacked() (table string, key []string) {
	if o.lacked == nil {
		return "", nil
	}
	return o.lacked.Name, record.SplitKey(o.lacked.asked)
}

// WhyFiltered says which expression left out a Filtered record or a FilteredRow, and what it saw.
func (o *outcome) WhyFiltered() string {
	if o.Kind == operator.FilteredRow {
		return o.core.reader.WhyRowFiltered()
	}
	return o.core.reader.WhyFiltered()
}

// begin starts the next outcome, about stored records.
func (c *Join) begin(kind operator.Kind, missing sourceSet) *outcome {
	o := c.blank(kind)
	o.missing, o.store = missing, &c.store
	return o
}

// blank starts the next outcome. It is filled in place, since a literal would be built aside and copied.
func (c *Join) blank(kind operator.Kind) *outcome {
	o, members := &c.out, c.out.Members[:0]
	*o = outcome{}
	o.Kind, o.Members, o.core, o.Contents = kind, members, c, o
	return o
}

func (o *outcome) include(r ref) {
	rec := o.core.store.slot(r)
	o.Members = append(o.Members, operator.NewMember(rec.position(), int(rec.source), o.Kind != operator.Timeout && rec.flags&joined == 0, uint32(r)))
	if o.Kind == operator.Row {
		rec.flags |= joined
	}
}

func (o *outcome) includeAll(records []ref) {
	for _, r := range records {
		if r != none {
			o.include(r)
		}
	}
}

// report hands the outcome to the caller, and returns whether to go on.
func (o *outcome) report() bool {
	if o.Kind == operator.Row && !o.core.plain {
		o.core.matched(o)
		return !o.core.stopped
	}
	return o.emit()
}

func (o *outcome) emit() bool {
	c := o.core
	c.stopped = c.stopped || !c.emit(&o.Outcome)
	return !c.stopped
}

func refOf(m operator.Member) ref { return ref(operator.HandleOf(m)) }
