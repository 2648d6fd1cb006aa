package router

// loadedByV2 reports whether version 2 loaded the bucket under today's settings, and its entries
// will do until the router has caught up: it took only an empty value for a delete. With a
// condition, it kept entries that are wrong today, and the bucket is loaded again at once.
func (s *sourceReader) loadedByV2() bool {
	return s.mendsByReload() && s.table.Where == "" && s.table.DeleteWhen == "" && s.cursor.Terms == s.termsWith("")
}
