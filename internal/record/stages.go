package record

import (
	"cmp"
	"slices"
)

// rowStages is the order of the steps by which a match becomes a row. The join's where is evaluated
// as early as possible. A row that where leaves out then cannot wait for a table, or fail on a
// computed field, that where does not read.
type rowStages struct {
	// tables are indexes into the join's tables, in the order of lookup. The join's where needs the
	// first beforeWhere of these tables, and the computed fields in early.
	tables      []int
	beforeWhere int
	early, late computedFields
}

// rowReads is what one of the join's expressions names.
type rowReads struct {
	inputs   []int
	computed []*computedField
	folds    []*Fold // in a join with windows
}

// stage works out the order of the steps, given what each of the join's computed fields reads and
// what the join's where reads.
func (p *plan) stage(computed []rowReads, where rowReads) (s rowStages) {
	needs := where
	for i, c := range slices.Backward(p.row.computed) {
		if slices.Contains(needs.computed, c) {
			needs.inputs, needs.computed = append(needs.inputs, computed[i].inputs...), append(needs.computed, computed[i].computed...)
		}
	}
	for _, c := range p.row.computed {
		if slices.Contains(needs.computed, c) {
			s.early = append(s.early, c)
		} else {
			s.late = append(s.late, c)
		}
	}

	var others []int
	for table := range slices.Backward(p.join.Tables) {
		input := len(p.join.Sources) + table
		outer := p.outermost(input)
		if !slices.Contains(needs.inputs, outer) {
			if outer == input {
				others = slices.Insert(others, 0, table)
			}
			continue
		}
		if outer == input {
			s.tables = slices.Insert(s.tables, 0, table)
		}
		for _, by := range p.inputs[input].table.by {
			for _, pick := range by.Picks {
				needs.inputs = append(needs.inputs, pick.Source)
			}
		}
	}
	// An array comes after the other tables, since a table that is nested in it may go by their fields.
	arraysLast := func(a, b int) int {
		return cmp.Compare(p.level(len(p.join.Sources)+a), p.level(len(p.join.Sources)+b))
	}
	slices.SortStableFunc(s.tables, arraysLast)
	slices.SortStableFunc(others, arraysLast)
	s.beforeWhere, s.tables = len(s.tables), append(s.tables, others...)
	return s
}

// LookupOrder returns the places of the join's tables in the order that a match looks them
// up, and how many of them come before [Reader.Screen]. It leaves out nested tables: see [Reader.Gather].
func (r *Reader) LookupOrder() (tables []int, beforeWhere int) {
	return r.row.stages.tables, r.row.stages.beforeWhere
}

// Screen reports whether the join's where lets a match through. An error's text is the
// detail of the row's dead letter.
func (r *Reader) Screen(m Match) (passes bool, err error) {
	if err := m.Uncomputed(); err != nil || len(r.row.computed) == 0 && r.row.where == nil {
		return err == nil, err
	}
	r.row.match = m
	r.row.turn++
	for _, input := range r.held {
		input.arrival = r.Now
	}
	if r.row.computedSize, err = r.row.stages.early.evaluateAfter(0); err != nil || r.row.where == nil {
		return err == nil, err
	}
	return r.row.where.holds()
}

// Compute computes the remaining fields of the match that has just passed [Reader.Screen],
// once its other tables are looked up.
func (r *Reader) Compute() error {
	_, err := r.row.stages.late.evaluateAfter(r.row.computedSize)
	return err
}
