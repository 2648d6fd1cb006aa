package table

// Bookkeeping counts what a table keeps besides its entries.
func (t *Table) Bookkeeping() int {
	count := t.keyOf.Len() + len(t.reserves.expiries) + t.reserves.byOrigin.Len()
	if t.children != nil {
		count += t.children.Len()
	}
	if h := t.history; h != nil {
		return count + len(h.supersessions) + len(h.expiries) + h.cold.supersessions.Len() + h.cold.expiries.Len()
	}
	return count + len(t.entries.(*latest).expiries)
}

// Footprint returns the bytes of its arena, in use or not.
func (t *Table) Footprint() int {
	if l, ok := t.entries.(*latest); ok {
		return l.hot.arena.Footprint()
	}
	return 0
}
