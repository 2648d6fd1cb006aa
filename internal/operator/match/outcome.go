package state

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/record"
)

// Kind is the sort of decision that an [Outcome] reports.
type Kind uint8

// The kinds of outcome. Their values enter the hash that marks store.
const (
	// Row: the members make a row.
	Row Kind = iota + 1
	// Dead: the one member becomes a dead letter.
	Dead
	// Drop: the one member timed out, and its source has unmatched: drop.
	Drop
	// Timeout: the members' deadline has passed with a source missing. They
	// wait once more or, if it is the last, further outcomes give their fate.
	Timeout
	// Filtered: the one member is left out by its where.
	Filtered
	// Repeated: the one member is left out by its dedupe.
	Repeated
	// FilteredRow: the members match, and the join's where leaves their row out.
	FilteredRow
	// DeadRow: the members match, and one dead letter stands for their row.
	DeadRow
	// DroppedRow: the members match, but a table with unmatched: drop lacks their key.
	DroppedRow
	// Changed: the one member changes a table.
	Changed
	// Copied: the one member is a table's change whose fate another shard reports.
	Copied
)

// Joins reports whether the members of such an outcome count as joined.
func Joins(k Kind) bool { return k == Row || k == FilteredRow || k == DeadRow || k == DroppedRow }

// Outcome is one decision of a [Core]. It, and all that its methods return
// without copying, is valid only during the call that reports it.
type Outcome struct {
	Kind Kind
	// Members are the records concerned, by source and then by time.
	Members []Member
	// Abridged says that a collected row has more records than Members lists. It
	// lists the first few of each source, the last, and all that it settles.
	Abridged bool
	// Reason and Detail, a sentence, explain a Dead or a DeadRow outcome.
	Reason record.Reason
	Detail string
	// Last is set on the Timeout after which the members wait no more.
	Last bool
	// Wait is how far in time a Row's last partner was from its first record,
	// or from its anchor.
	Wait time.Duration

	core    *Core
	key     []byte // of one that is only passing
	missing sourceSet
	store   *store // where the members are; nil for one that is only passing
	passing *record.Record
	// lacked is the table that has no record for the members, if that is their fate.
	lacked *lookupTable
	// asked are the places of the tables that were looked up, in order.
	asked []int
}

// Member is one record's part in an outcome.
type Member struct {
	record.Position
	// Source is a place among the join's sources and then its tables, or -1 for a name that is neither.
	Source int
	// Settled is set in exactly one outcome for each record: the first that
	// gives it a fate. Its message may be acked once that outcome is stored.
	Settled bool

	ref ref
}

// Key returns the parts of the members' key, or nil if they have none.
func (o *Outcome) Key() []string { return record.SplitKey(o.RawKey()) }

// RawKey returns the key as one text, with no copy. It is fetched only now, since an
// old record's contents are in no cache.
func (o *Outcome) RawKey() []byte {
	if o.store == nil {
		return o.key
	}
	return o.store.key(o.Members[0].ref)
}

// Missing returns the names of the sources that had no matching record, and of a table that [Outcome.Lacked] one.
func (o *Outcome) Missing() []string {
	if o.lacked != nil {
		return append(o.core.namesOf(o.missing), o.lacked.Name)
	}
	return o.core.namesOf(o.missing)
}

// OfTable reports whether the one member is a table's change, whose data may be any body.
func (o *Outcome) OfTable() bool { return o.Members[0].Source >= len(o.core.join.Sources) }

// Record returns the record of Members[i].
func (o *Outcome) Record(i int) record.Record {
	if o.store == nil {
		return *o.passing
	}
	return o.core.record(o.store, o.Members[i].ref)
}

// Lacked returns the table that had no record for the members, if that is why they
// are in no row, and the key that it was asked for. A null one has no parts.
func (o *Outcome) Lacked() (table string, key []string) {
	if o.lacked == nil {
		return "", nil
	}
	return o.lacked.Name, record.SplitKey(o.lacked.asked)
}

// WhyFiltered says which expression left out a Filtered record or a FilteredRow, and what it saw.
func (o *Outcome) WhyFiltered() string {
	if o.Kind == FilteredRow {
		return o.core.reader.WhyRowFiltered()
	}
	return o.core.reader.WhyFiltered()
}

// begin starts the next outcome, about stored records.
func (c *Core) begin(kind Kind, missing sourceSet) *Outcome {
	o := c.blank(kind)
	o.missing, o.store = missing, &c.store
	return o
}

// blank starts the next outcome. It is filled in place, since a literal would be built aside and copied.
func (c *Core) blank(kind Kind) *Outcome {
	o, members := &c.out, c.out.Members[:0]
	*o = Outcome{}
	o.Kind, o.Members, o.core = kind, members, c
	return o
}

func (o *Outcome) include(r ref) {
	rec := o.core.store.slot(r)
	o.Members = append(o.Members, Member{
		Position: rec.position(),
		Source:   int(rec.source),
		Settled:  o.Kind != Timeout && rec.flags&joined == 0,
		ref:      r,
	})
	if o.Kind == Row {
		rec.flags |= joined
	}
}

func (o *Outcome) includeAll(records []ref) {
	for _, r := range records {
		if r != none {
			o.include(r)
		}
	}
}

// report hands the outcome to the caller, and returns whether to go on.
func (o *Outcome) report() bool {
	if o.Kind == Row && !o.core.plain {
		o.core.matched(o)
		return !o.core.stopped
	}
	return o.emit()
}

func (o *Outcome) emit() bool {
	c := o.core
	c.stopped = c.stopped || !c.emit(o)
	return !c.stopped
}
