package mark

import (
	"maps"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Route records the router's progress from a bundle, which may have only the cursors that changed.
// If a table's load has moved on, it notes now, which is the server's time.
func (m *Mark) Route(join *spec.Spec, told shardlog.Cursors, now time.Time) {
	cursors := make(shardlog.Cursors, len(m.Routed)) // copies of the mark share the earlier map
	maps.Copy(cursors, m.Routed)
	maps.Copy(cursors, told)
	for i := range join.Tables {
		if name := join.Tables[i].Name; loadPlaceOf(cursors, name) != loadPlaceOf(m.Routed, name) {
			m.Recent.Loaded = now.UTC()
		}
	}
	m.Routed = cursors
}

// loadPlace is a value that changes whenever a table's load makes progress. It is zero once the
// load is over.
type loadPlace struct{ load, read uint64 }

func loadPlaceOf(cursors shardlog.Cursors, table string) (place loadPlace) {
	for c := range cursors.Of(table) {
		if c.Seq <= c.Loaded {
			place = loadPlace{place.load + uint64(c.Load), place.read + c.Seq + uint64(c.Line) + uint64(c.Index)}
		}
	}
	return place
}
