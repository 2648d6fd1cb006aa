package join

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
)

type (
	// Kind is the sort of decision that an [Outcome] reports.
	Kind = operator.Kind
	// Member is one record's part in an outcome. Position identifies the record. Source is an index
	// into the Spec's sources followed by its tables, or -1. Settled says that this outcome is the
	// one that decides the record's fate.
	Member = operator.Member
)

// The kinds of outcome.
const (
	// Row: the members make a row.
	Row = operator.Row
	// Dead: the one member becomes a dead letter.
	Dead = operator.Dead
	// Drop: the one member timed out, and its source has unmatched: drop.
	Drop = operator.Drop
	// Timeout: the members' deadline has passed with a source missing. They wait once more, unless
	// this is their last deadline, in which case further outcomes give their fate.
	Timeout = operator.Timeout
	// Filtered: the one member is left out by its where.
	Filtered = operator.Filtered
	// Repeated: the one member is left out by its dedupe.
	Repeated = operator.Repeated
	// FilteredRow: the members match, and the join's where leaves their row out.
	FilteredRow = operator.FilteredRow
	// DeadRow: the members match, and one dead letter stands for their row.
	DeadRow = operator.DeadRow
	// DroppedRow: the members match, but a table with unmatched: drop lacks their key.
	DroppedRow = operator.DroppedRow
	// Changed: the one member changes a table.
	Changed = operator.Changed
	// Copied: the one member is a table's change whose fate another shard reports.
	Copied = operator.Copied
	// Added: the one member is added to its windows. A window's Row has no members.
	Added = operator.Added
	// Removed: a view no longer has a row for the outcome's Key. There are no members.
	Removed = operator.Removed
)

// Outcome is one decision of a [Core]. It, and all that its methods return
// without copying, is valid only during the call that reports it.
type Outcome struct {
	Kind Kind
	// Members are the records concerned, by source and then by time.
	Members []Member
	// Reason and Detail, a sentence, explain a Dead or a DeadRow outcome.
	Reason Reason
	Detail string
	// Last is set on the Timeout after which the members wait no more.
	Last bool
	// Wait is how far in time a Row's last partner was from its first record,
	// or from its anchor.
	Wait time.Duration

	outcome *operator.Outcome
}

func passTo(emit func(*Outcome) bool) func(*operator.Outcome) bool {
	var out Outcome
	return func(o *operator.Outcome) bool {
		o.Unabridge()
		out = Outcome{o.Kind, o.Members, o.Reason, o.Detail, o.Last, o.Wait, o}
		return emit(&out)
	}
}

// Key returns the parts of the members' key, or nil if they have none.
func (o *Outcome) Key() []string { return o.outcome.Key() }

// Window returns the start and end of the window that a row's outcome is about. Both are zero
// for any other outcome.
func (o *Outcome) Window() (start, end time.Time) {
	if span := o.outcome.Window; span != (operator.Span{}) {
		return time.Unix(0, span.Start).UTC(), time.Unix(0, span.End).UTC()
	}
	return start, end
}

// Missing returns the names of the sources that had no matching record.
func (o *Outcome) Missing() []string { return o.outcome.Missing() }

// Record returns the record of Members[i].
func (o *Outcome) Record(i int) Record { return o.outcome.Record(i) }

// AppendRow appends a Row outcome's JSON object to dst. If that would add more
// than limit bytes, it gives up early and returns dst as it was, and false.
func (o *Outcome) AppendRow(dst []byte, limit int) ([]byte, bool) {
	return o.outcome.AppendRow(dst, limit)
}
