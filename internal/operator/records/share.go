package records

import (
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator/cold"
)

// KeepOnly releases every record whose key keep rejects, in both parts.
func (w *Waiting) KeepOnly(keep func(key []byte) bool) {
	for _, r := range slices.Collect(w.Store.All) {
		if !keep(w.Store.Key(r)) {
			w.Release(r)
		}
	}
	for _, timers := range [...]*Timers{&w.Deadlines, &w.Holds} {
		w.eachCold(timers.space, func(e cold.Entry, rec *Slot, held Contents) {
			if !keep(held.Key) {
				w.spilled.count(rec, w.Store.codec.cost(held.Key, held.Header, nil, held.Data), -1)
				timers.space.Remove(e)
			}
		})
		timers.readColdFirst()
	}
}
