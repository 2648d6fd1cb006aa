package state

// CopyTables gives a core that has read nothing the entries of another's tables, which
// keeps them. The two must have the same tables, by name and key.
func (c *Core) CopyTables(from *Core) error {
	for i, t := range from.tables {
		c.tables[i].Changed, c.tables[i].Newest = t.Changed, t.Newest
		for e := range t.entries.All() {
			rec := from.recordOfEntry(t, &e, contentsOfEntry(&e))
			if err := c.adoptEntry(c.tables[i], e, &rec, len(t.Fields) == 0); err != nil {
				return err
			}
		}
	}
	return nil
}
