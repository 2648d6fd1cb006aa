package state

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/engine/record"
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
)

// Outcome is one decision of a [Core]. It, and all that its methods return
// without copying, is valid only during the call that reports it.
type Outcome struct {
	Kind Kind
	// Members are the records concerned, by source and then by time.
	Members []Member
	// Abridged says that a collected row has more records than Members lists. It
	// lists the first few of each source, the last, and all that it settles.
	Abridged bool
	// Reason and Detail, a sentence, explain a Dead outcome.
	Reason record.Reason
	Detail string
	// Last is set on the Timeout after which the members wait no more.
	Last bool
	// Wait is how far in time a Row's last partner was from its first record,
	// or from its anchor.
	Wait time.Duration

	core    *Core
	key     []byte
	missing sourceSet
	refused *record.Record // the member, when it never entered the store
}

// Member is one record's part in an outcome.
type Member struct {
	record.Position
	// Source is a place in [Spec.Sources], or -1 for a source that is not there.
	Source int
	// Settled is set in exactly one outcome for each record: the first that
	// gives it a fate. Its message may be acked once that outcome is stored.
	Settled bool

	ref ref
}

// Key returns the parts of the members' key, or nil if they have none.
func (o *Outcome) Key() []string { return record.SplitKey(o.key) }

// Missing returns the names of the sources that had no matching record.
func (o *Outcome) Missing() []string { return o.core.namesOf(o.missing) }

// Record returns the record of Members[i].
func (o *Outcome) Record(i int) record.Record {
	if o.refused != nil {
		return *o.refused
	}
	return o.core.record(o.Members[i].ref)
}

// begin starts the next outcome, about the key of r.
func (c *Core) begin(kind Kind, r ref, missing sourceSet) *Outcome {
	c.out = Outcome{Kind: kind, Members: c.out.Members[:0], core: c, key: c.store.key(r), missing: missing}
	return &c.out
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
	c := o.core
	c.stopped = c.stopped || !c.emit(o)
	return !c.stopped
}
