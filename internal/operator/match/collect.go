package state

// mostListed is how many of a source's records a collected row lists as members
// before it is abridged. It decides what is hashed.
const mostListed = 128

func (w windowed) reportCollected(a ref, g group, missing sourceSet) {
	o := w.begin(Row, missing)
	o.include(a)
	for source := 1; source < len(g); source++ {
		listed, span := 0, w.window(a, source)
		w.store.ascend(g[source], span, func(r ref) bool {
			if listed++; listed > mostListed && !w.byV1() {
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
func (w windowed) abridge(o *Outcome, r, tree ref, span window) {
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
	if last := w.store.latest(tree, span); last != o.Members[len(o.Members)-1].ref {
		o.include(last)
	}
}

// collected visits all the records of a source in a row, abridged or not, earliest first.
func (o *Outcome) collected(source int, visit func(ref) bool) {
	if !o.Abridged {
		for _, m := range o.from(source) {
			if !visit(m.ref) {
				break
			}
		}
		return
	}
	w, a := windowed{o.core}, o.Members[anchor].ref
	w.store.ascend(w.index.find(a, w.row)[source], w.window(a, source), visit)
}

// Unabridge has Members list every record of the row.
func (o *Outcome) Unabridge() {
	if !o.Abridged {
		return
	}
	all, listed := []Member{o.Members[anchor]}, o.Members[1:]
	for source := 1; source < len(o.core.join.Sources); source++ {
		o.collected(source, func(r ref) bool {
			rec := o.core.store.slot(r)
			m := Member{Position: rec.position(), Source: source, ref: r}
			if len(listed) > 0 && listed[0].ref == r {
				m, listed = listed[0], listed[1:]
			}
			all = append(all, m)
			return true
		})
	}
	o.Members, o.Abridged = all, false
}
