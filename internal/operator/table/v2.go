package table

// keepsReserves is false for a table that replays version 2, in which an entry replaced
// that of another origin for good.
func (t *Table) keepsReserves() bool { return t.options.Origins && !t.options.ByV2 }
