package view

import (
	"github.com/cespare/xxhash/v2"

	"github.com/jetjoin/jetjoin/internal/operator"
)

// settleFirst makes the row that has waited longest, and reports how it differs from what was given last.
// It returns false if the View can go no further.
func (v *View) settleFirst() bool {
	r := v.rows.takeFirstTouched()
	if r == nil || !v.working() {
		return false
	}
	made := v.maker.make(r.key, v.progress.RowLimit)
	digest := made.digest()
	had, differs := r.state == Exists, made.state != r.state || digest != r.digest
	if made.state == Failed && differs {
		v.out.deadRow(r.touchedBy.Position)
	}
	switch {
	case made.state == Exists && (differs || r.again):
		v.out.give(operator.Row, had)
	case made.state != Exists && (had || r.again):
		v.out.give(operator.Removed, false)
	}

	lookups := r.lookups
	if !v.files { // where no change follows
		lookups = v.index.update(made.key, r.lookups, &made.lookups)
	}
	v.rows.settle(r, made.state, digest, lookups)
	v.cold.Fit(v)
	return true
}

// digest tells a row from the key's last. Of a row that fails only the reason counts, so a row that goes
// on failing gives one dead letter, and a later release may reword that letter.
func (m *made) digest() uint64 {
	switch m.state {
	case Exists:
		return xxhash.Sum64(m.text)
	case Failed:
		return xxhash.Sum64String(string(m.reason))
	}
	return 0
}
