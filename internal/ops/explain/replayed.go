package explain

import (
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
)

// replayed is what a replay of the log decided about a record.
type replayed struct {
	fate     operator.Kind // zero for none, and Row for any match
	detail   string        // why it was filtered, or dropped by a table
	reason   record.Reason
	missing  []string
	rows     int
	partners []string // at most one more than mostPartners
	// opened is when the group that it timed out in began.
	opened time.Time
	// unmade are its first few matches that made no row.
	unmade  []unmade
	lookups []Lookup
	// missed says that its fate rests on a key that a table lacked.
	missed bool
}

// unmade is a FilteredRow, a DroppedRow or a DeadRow.
type unmade struct {
	kind     operator.Kind
	detail   string
	partners []string
}

// note adds an outcome that gives a record a fate.
func (r *replayed) note(o *operator.Outcome, partners []string) {
	table, key := o.Lacked()
	r.missing = slices.DeleteFunc(o.Missing(), func(name string) bool { return name == table })
	for _, asked := range o.Lookups() {
		l := Lookup{Table: asked.Table, Key: asked.Key, Found: asked.Found, Changed: asked.Changed.UTC()}
		r.missed = r.missed || !l.Found && l.Key != nil
		if len(r.lookups) < mostLookups && !slices.ContainsFunc(r.lookups, func(m Lookup) bool { return m.String() == l.String() }) {
			r.lookups = append(r.lookups, l)
		}
	}

	var detail string
	switch {
	case o.Kind == operator.Filtered || o.Kind == operator.FilteredRow:
		detail = o.WhyFiltered()
	case o.Kind == operator.DeadRow:
		detail = fmt.Sprintf("(%s), but its letter is no longer stored", o.Reason)
	case o.Kind == operator.Drop && table == "":
		detail = o.Detail
	case table != "" && key == nil:
		detail = fmt.Sprintf("the key to look up in table %s is null, and it has unmatched: drop", table)
	case table != "":
		detail = fmt.Sprintf("table %s lacked the key %s, and has unmatched: drop", table, Key(key))
	}
	if !operator.Joins(o.Kind) {
		r.fate, r.reason, r.detail = o.Kind, o.Reason, detail
		return
	}
	if r.fate = operator.Row; o.Kind != operator.Row {
		if len(r.unmade) <= mostPartners {
			r.unmade = append(r.unmade, unmade{o.Kind, detail, partners})
		}
		return
	}
	r.rows++
	r.partners = addPartners(r.partners, partners)
}

func addPartners(known, partners []string) []string {
	for _, name := range partners {
		if len(known) <= mostPartners && !slices.Contains(known, name) {
			known = append(known, name)
		}
	}
	return known
}

// discount takes out what a replay that is not faithful cannot know. Its tables may have
// lacked what the shard's had, so a miss is worth nothing, nor is a row's fate that the
// shard has never counted.
func (r *replayed) discount(h *searchedShard) {
	unsure := r.missed || slices.ContainsFunc(r.unmade, func(u unmade) bool {
		return u.kind != operator.FilteredRow || h.mark == nil || h.mark.Counts.RowsFiltered == 0
	})
	if !unsure {
		return
	}
	for _, u := range r.unmade {
		r.partners = addPartners(r.partners, u.partners)
	}
	r.fate, r.rows, r.unmade = 0, 0, nil
}
