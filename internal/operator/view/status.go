package view

import (
	"bytes"
	"iter"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Spec implements [operator.Status].
func (v *View) Spec() *spec.Spec { return v.join }

// Rules implements [operator.Status].
func (v *View) Rules() version.Number { return version.Newest }

// Reader implements [operator.Status].
func (v *View) Reader() *record.Reader { return v.reader }

// Size implements [operator.Status].
func (v *View) Size() int64 { return v.tables.Size() + v.ownSize() }

func (v *View) ownSize() int64 { return v.rows.counts.Bytes + int64(v.index.Len())*pairCost }

// FullTable implements [operator.Status].
func (v *View) FullTable() *spec.Table { return v.tables.Full() }

// Copies implements [operator.Status].
func (v *View) Copies() map[string][]tablestats.Copy { return v.tables.Copies() }

// TakeTooLate implements [operator.Status]. No change is too late for a view.
func (v *View) TakeTooLate() uint64 { return 0 }

// Unsettled implements [operator.Status]. A change is settled as soon as it is in its table.
func (v *View) Unsettled() iter.Seq[operator.Member] { return func(func(operator.Member) bool) {} }

// Summary returns the part of Stats that takes no memory to find.
func (v *View) Summary() operator.Summary { return operator.Summary{Clock: clock.Time(v.clock.Log)} }

// Stats implements [operator.Status].
func (v *View) Stats() operator.Stats {
	c := &v.rows.counts
	return operator.Stats{
		Summary: v.Summary(), LogTime: clock.Time(v.clock.Log), Tables: v.tables.Stats(),
		View: tablestats.View{
			Rows: c.ByState[Exists], Lacking: c.ByState[Lacking], Filtered: c.ByState[Filtered], Failed: c.ByState[Failed],
			Settling: c.Touched, Bytes: v.ownSize(),
		},
	}
}

// Versions returns what the named table holds for a key. The result is valid until the View changes.
func (v *View) Versions(table string, key []string) []lookup.Version {
	return v.tables.At(spec.InputIndex(v.join, table)).Versions(key)
}

// Tables returns the view's tables.
func (v *View) Tables() *lookup.Tables { return v.tables }

// Current is a key's row as the tables now make it, or why the key has none.
type Current struct {
	State State
	// Row is the JSON of a row that Exists.
	Row []byte
	// Lacked is the table that a Lacking row lacks, and LackedKey what it was asked for. A null key has no parts.
	Lacked    string
	LackedKey []string
	// Why is a sentence about a row that is Filtered or has Failed.
	Why string

	// AlteredBy is the last change before the key's row was last given, removed or held back. It is
	// nil for a key that the first table lacked then.
	AlteredBy *Change
	// TouchedBy is the last change since then, or nil. If it is set, what was last given may differ
	// from Row until the log time Due.
	TouchedBy *Change
	Due       time.Time
}

// Current returns the row of one of the shard's keys. It changes no outcome, and may be called between any two events.
func (v *View) Current(key []string) Current {
	raw := record.JoinKey(key)
	made := v.maker.make(string(raw), v.progress.RowLimit)
	c := Current{State: made.state}
	switch made.state {
	case Exists:
		c.Row = bytes.Clone(made.text)
	case Lacking:
		c.Lacked, c.LackedKey = v.join.Tables[made.lacked].Name, record.SplitKey(v.maker.asked)
	case Filtered:
		c.Why = v.reader.WhyRowFiltered()
	case Failed:
		c.Why = made.detail
	}
	if r := v.rows.peek(raw); r != nil {
		if c.AlteredBy, c.TouchedBy = r.alteredBy, r.touchedBy; r.touchedBy != nil {
			c.Due = clock.Time(r.since).Add(v.join.Settle)
		}
	}
	return c
}

// Keys yields each of the shard's keys that the first table has, in no order. The loop may call [View.Current].
func (v *View) Keys() iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for key := range v.tables.At(root).Keys() {
			if v.reader.ShardOf(key) == v.shard && !yield(record.SplitKey(key)) {
				return
			}
		}
	}
}

// RowLimit returns what [View.LimitRows] was last given.
func (v *View) RowLimit() int { return v.progress.RowLimit }
