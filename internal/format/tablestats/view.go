package tablestats

// View describes the keys of a view's first table, as they were when their rows were last made.
type View struct {
	// Rows counts the rows that exist.
	Rows int `json:"rows"`
	// These count the keys that have no row: because a required table lacks what the row looks up,
	// because the view's where is not true, or because the row cannot be computed or is too large.
	Lacking  int `json:"lacking"`
	Filtered int `json:"filtered"`
	Failed   int `json:"failed"`
	// Settling counts the keys whose rows are to be made again, once settle is over or the tables have loaded.
	Settling int `json:"settling"`
	// Bytes is about what the view takes besides its tables.
	Bytes int64 `json:"bytes"`
}

// Add adds another shard's counts.
func (v *View) Add(other View) {
	v.Rows += other.Rows
	v.Lacking += other.Lacking
	v.Filtered += other.Filtered
	v.Failed += other.Failed
	v.Settling += other.Settling
	v.Bytes += other.Bytes
}
