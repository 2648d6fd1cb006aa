// Package operator is the boundary between the code that decides and the code that acts.
//
// An [Operator] is given the events of one shard's log, and reports what it decides as
// outcomes. It has no connection, clock or goroutine, so the same log always gives the
// same outcomes, and a crashed worker's decisions can be made again.
//
// The packages below this one are the operators, and the parts that they are built from.
package operator

import (
	"errors"
	"io"
	"iter"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// ErrNewerSnapshot is returned for a snapshot in a format from a later release.
var ErrNewerSnapshot = errors.New("the snapshot was written by a newer release of jetjoin")

// Emit receives each outcome as soon as it is decided, so a record with a million matches
// needs no memory for them. If Emit returns false, the operator stops in mid-decision and
// is of no further use.
type Emit func(*Outcome) bool

// Operator decides about the records of one shard. It is not safe for concurrent use.
type Operator interface {
	Input
	Status
	// Hot lets the operator's cold store move state out of memory between two events.
	cold.Hot

	// NextTick returns the log time at which a Tick may next decide something, and false
	// if nothing is waiting.
	NextTick() (time.Time, bool)

	// Snapshot writes the hot part of the operator's state, with its settings.
	Snapshot(w io.Writer) error
	// Reconfigure changes the operator's settings. Running deadlines stay as they are, and
	// so do the rules. After an error the operator is of no further use.
	Reconfigure(join *spec.Spec) error
	// KeepShare makes the operator that of one shard among a multiple of its number of shards, and
	// drops all that belongs to other shards. The shard is its own, or one whose keys it has had. In the
	// second case its totals start from zero. KeepShare emits nothing, and returns how many of the records
	// that it keeps are unsettled, by source. After an error the operator is of no further use.
	KeepShare(shard, shards int) (unsettled []uint64, _ error)
	// Raise has an operator that has replayed an earlier version's log decide by the newest
	// rules from now on. After an error the operator is of no further use.
	Raise() error
}

// Input has a method for each kind of event in a shard's log. No method keeps a reference
// to its arguments.
type Input interface {
	// Tick says that the log has reached a time. A time that has been reached already changes nothing.
	Tick(t time.Time)
	// Add takes a record, or a table's change, that arrived at the time of the latest Tick.
	// The caller must leave out redeliveries: each call is a new record.
	Add(rec *record.Record)
	// AddAgain is Add for the record of a dead letter that is being retried.
	AddAgain(rec *record.Record)
	// AddRow takes the records of a DeadRow's letter that is being retried, by source and then by time.
	AddRow(records []record.Record)
	// Refuse makes a dead letter of a record that could not be brought to the operator whole.
	Refuse(rec *record.Record, reason record.Reason, detail string)
	// ClearTable forgets every entry of a table that is about to be loaded again.
	ClearTable(name string)
	// LimitClock keeps the operator from running ahead of upstream joins. For each source or history that
	// reads another join's rows, earliest has the earliest event time that a future row may have. Until the
	// next call, the operator's clock does not pass a source's time. A row that is dated at or after a
	// history's time waits for that history.
	LimitClock(earliest map[string]int64)
	// End closes every window, for input that has an end. No record may follow.
	End()
}

// Status is what an operator says of itself. Asking changes no outcome.
type Status interface {
	// Spec returns the settings that the operator decides by. Do not change them.
	Spec() *spec.Spec
	// Rules returns the version of the rules that the operator decides by.
	Rules() version.Number
	// Reader returns the operator's own reader, which knows what the last record was found
	// to hold, and which fields the records so far have lacked.
	Reader() *record.Reader

	// Stats describes the operator's state.
	Stats() Stats
	// Size is about how many bytes the whole state would take in memory, with its cold part.
	Size() int64
	// Unsettled yields the records in the hot part that no outcome has settled yet.
	Unsettled() iter.Seq[Member]
	// FullTable returns a table that has passed its max_held, or nil. The caller should
	// then give the operator no more input.
	FullTable() *spec.Table
	// Copies returns, by name, each table whose copies can be compared between shards: what
	// this shard's copy holds now, and then what it held during its last pause. The first
	// call reads those tables whole.
	Copies() map[string][]tablestats.Copy
	// TakeTooLate returns how many records have arrived, since the last call, after a partner
	// had stopped waiting for them. That partner's row lacks them.
	TakeTooLate() uint64
}
