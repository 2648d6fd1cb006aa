package match

import "time"

// CopyTables gives a core that has read nothing the entries of another's tables, which
// keeps them. The two must have the same tables, by name and key.
func (c *Join) CopyTables(from *Join) error { return c.CopyTablesUntil(from, time.Unix(0, forever)) }

// CopyTablesUntil is CopyTables for the entries that were stored by a time.
func (c *Join) CopyTablesUntil(from *Join, until time.Time) error {
	for i, t := range from.tables {
		to := c.tables[i]
		if !timeOf(t.Changed).After(until) { // it may be that of a removal, which has no entry
			to.Changed, to.Newest = t.Changed, t.Newest
		}
		for e := range t.entries.All() {
			if timeOf(e.Changed).After(until) {
				continue
			}
			to.Changed = max(to.Changed, e.Changed)
			c.noteNewest(to, &e)
			if err := c.carryEntry(to, e, from, t); err != nil {
				return err
			}
		}
	}
	return nil
}
