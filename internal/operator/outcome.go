package operator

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
	// Drop: the one member timed out, and its source has unmatched: drop. Or it lost to
	// another record by its source's pick, and Detail says so.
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
	// Removed: a view no longer has a row for the key. There are no members.
	Removed
	// Added: the one member is added to its windows.
	Added
)

// Joins reports whether the members of such an outcome count as joined.
func Joins(k Kind) bool { return k == Row || k == FilteredRow || k == DeadRow || k == DroppedRow }

// MostListed is how many of one source's records a row lists as members before it is
// abridged. It decides what is hashed, so it is part of the stored format.
const MostListed = 128

// Outcome is one decision of an [Operator]. The outcome, and all that its methods return
// without copying, is valid only during the call that reports it.
type Outcome struct {
	Kind Kind
	// Members are the records concerned, by source and then by time.
	Members []Member
	// Abridged says that a collected row has more records than Members lists. For each source, Members
	// then has the first [MostListed] records, the last record, and any record that is in no earlier row.
	Abridged bool
	// Reason and Detail, a sentence, explain a Dead or a DeadRow outcome.
	Reason record.Reason
	Detail string
	// Last is set on the Timeout after which the members wait no more.
	Last bool
	// Wait is how far in time a Row's last partner was from its first record,
	// or from its anchor.
	Wait time.Duration
	// Replaces is set on a view's Row if its key had a row until now.
	Replaces bool
	// Window is the window that the outcome is about, in a join that has windows.
	Window Span

	Contents
}

// Span is the time from Start until just before End, in Unix nanoseconds.
type Span struct{ Start, End int64 }

// Contents is the part of an [Outcome] that the operator works out only when asked, because
// most callers need little of it. An argument i is a place in the outcome's Members.
type Contents interface {
	// RawKey returns the members' key as one text, with no copy.
	RawKey() []byte
	// Time returns the log time at which the outcome became due, however much later the
	// tick was that revealed it.
	Time() time.Time
	// Missing returns the names of the sources that had no matching record, followed by the
	// table that Lacked returns, if any.
	Missing() []string
	// Record returns a member's record. Of a row with no members, record 0 has only a Source.
	Record(i int) record.Record
	// ReadsHeader reports whether the join file names a header of a member's source.
	ReadsHeader(i int, name string) bool
	// OfTable reports whether the one member is a table's change, whose data may be any body.
	OfTable() bool
	// WhyFiltered says which expression left out a Filtered record or a FilteredRow, and what it saw.
	WhyFiltered() string

	// Lookups returns the lookups that decided the outcome, in order.
	Lookups() []Lookup
	// Lacked returns the table that had no record for the members, if that is why they are
	// in no row, and the key that the table was asked for. A null key has no parts.
	Lacked() (table string, key []string)

	// AppendRow appends a Row's JSON object to dst. If that would add more than limit bytes,
	// it gives up early and returns dst as it was, and false.
	AppendRow(dst []byte, limit int) ([]byte, bool)
	// Unabridge has Members list every record of the row.
	Unabridge()
	// Origin returns the origin of a Row's member, and its stored time in Unix nanoseconds.
	Origin(i int) (origin record.Origin, stored int64)
	// Matched returns when a Row's records were matched, in Unix nanoseconds, however long the row has waited
	// for a table since. The time is comparable between shards. It is either a log time, which never decreases
	// from one row of a key to the next, or an event time, which may decrease.
	//
	// For a view's Row or Removed, it is the log time or, if that is later, when the newest change that
	// the shard has applied was stored.
	Matched() (at int64, onEventTime bool)
	// Earliest returns an event time that no record of this row or of a later row is dated before, unless the
	// record comes late: see [Frontier].
	Earliest() int64
}

// Key returns the parts of the members' key, or nil if they have none.
func (o *Outcome) Key() []string { return record.SplitKey(o.RawKey()) }

// Defining yields the places in Members of the records that tell a Row from all other rows.
// They are the same records whether or not the row is abridged.
func (o *Outcome) Defining(yield func(int) bool) {
	for i, m := range o.Members {
		if (i < MostListed || o.Members[i-MostListed].Source != m.Source) && !yield(i) {
			return
		}
	}
}

// Member is one record's part in an outcome.
type Member struct {
	record.Position
	// Source is a place among the join's sources and then its tables, or -1 for a name that is neither.
	Source int
	// Settled is set in exactly one outcome for each record: the first that
	// gives it a fate. Its message may be acked once that outcome is stored.
	Settled bool

	handle uint32
}

// NewMember returns a member with a handle, by which its operator finds the record again.
func NewMember(at record.Position, source int, settled bool, handle uint32) Member {
	return Member{at, source, settled, handle}
}

// HandleOf returns the handle that was given to [NewMember]. It is no method, because
// Member is also a public type.
func HandleOf(m Member) uint32 { return m.handle }

// Lookup is what a table was asked for a row, and what it had.
type Lookup struct {
	Table string
	Key   []string // nil for a null key
	Found bool
	// Changed is when the entry that was found was stored.
	Changed time.Time
}
