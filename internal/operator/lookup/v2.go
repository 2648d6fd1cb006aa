package lookup

import (
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// byV2 reports whether the tables replay what version 2, or an earlier one, decided. In that
// version a history's row waited until any key had a change dated later, whenever that change
// arrived, a gap in a history ended no version, and the old versions in a load counted as late.
func (ts *Tables) byV2() bool { return ts.rules.UpTo(version.Second) }

// keyAsV2 has a table find entries as version 2 did. A lookup asked a bucket for a value only as
// it is, and only a table with a key of its own knew where each entry came from.
func (t *Table) keyAsV2() {
	t.options.Origins, t.options.ByV2, t.encodedKeys = spec.Rekeyed(t.Table), true, false
}

// raiseFromV2 undoes the effect of changes that were dated after their arrival.
func (s *tableState) raiseFromV2() { s.Newest = min(s.Newest, s.Changed) }
