package mark

// StoredRows counts the rows that the shard has put in the output stream.
func (c *Counts) StoredRows() uint64 {
	rows := c.Rows
	for i := range c.Sources {
		rows -= c.Sources[i].OversizeRows
	}
	return rows
}
