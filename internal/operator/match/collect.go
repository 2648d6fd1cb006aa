package match

import "github.com/jetjoin/jetjoin/internal/operator"

func (w windowed) reportCollected(a ref, g group, missing sourceSet) {
	o := w.begin(operator.Row, missing)
	o.include(a)
	for source := 1; source < len(g); source++ {
		listed, span := 0, w.window(a, source)
		w.store.ascend(g[source], span, func(r ref) bool {
			if listed++; listed > operator.MostListed && !w.byV1() {
				w.abridge(o, r, g[source], span)
				return false
			}
			o.include(r)
			return true
		})
	}
	w.reportRow(o)
}

// abridge includes, of a window's records from r on, those that are in no row yet
// and the last. Listing all would make a hot key cost the square of its size, even
// where its rows are small or too large to store.
func (w windowed) abridge(o *outcome, r, tree ref, span window) {
	o.Abridged = true
	rest := window{w.store.slot(r).time, span.to}
	joinedBefore := &w.crowdOf(r).joined[w.store.slot(r).source]
	if joinedBefore.has(rest.from) {
		rest.from = joinedBefore.to + 1
	}
	w.store.ascend(tree, rest, func(r ref) bool {
		if w.store.slot(r).flags&joined == 0 {
			o.include(r)
		}
		return true
	})
	*joinedBefore = span
	if last := w.store.latest(tree, span); last != refOf(o.Members[len(o.Members)-1]) {
		o.include(last)
	}
}

// collected visits all the records of a source in a row, abridged or not, earliest first.
func (o *outcome) collected(source int, visit func(ref) bool) {
	if !o.Abridged {
		for _, m := range o.from(source) {
			if !visit(refOf(m)) {
				break
			}
		}
		return
	}
	w, a := windowed{o.core}, refOf(o.Members[anchor])
	w.store.ascend(w.index.find(a, w.row)[source], w.window(a, source), visit)
}

// Unabridge has Members list every record of the row.
func (o *outcome) Unabridge() {
	if !o.Abridged {
		return
	}
	all, listed := []operator.Member{o.Members[anchor]}, o.Members[1:]
	for source := 1; source < len(o.core.join.Sources); source++ {
		o.collected(source, func(r ref) bool {
			rec := o.core.store.slot(r)
			m := operator.NewMember(rec.position(), source, false, uint32(r))
			if len(listed) > 0 && refOf(listed[0]) == r {
				m, listed = listed[0], listed[1:]
			}
			all = append(all, m)
			return true
		})
	}
	o.Members, o.Abridged = all, false
}
