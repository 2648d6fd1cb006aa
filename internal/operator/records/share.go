package records

import "slices"

// KeepOnly releases every record whose key keep rejects.
func (w *Waiting) KeepOnly(keep func(key []byte) bool) {
	for _, r := range slices.Collect(w.Store.All) {
		if !keep(w.Store.Key(r)) {
			w.Release(r)
		}
	}
}
