package table

// Bookkeeping counts what a table keeps besides its entries.
func (t *Table) Bookkeeping() int {
	count := len(t.expiries) + len(t.keyOf) + len(t.reserves.expiries) + len(t.reserves.byKey)
	if t.history != nil {
		count += len(t.history.supersessions)
	}
	return count
}

// Footprint returns the bytes of its arena, in use or not.
func (t *Table) Footprint() int {
	if l, ok := t.entries.(*latest); ok {
		return l.arena.Footprint()
	}
	return 0
}
