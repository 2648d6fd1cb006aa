package record

// AppendRow appends the JSON object of a match whose fields are computed.
func (r *Reader) AppendRow(dst []byte, m Match) []byte {
	start := len(dst)
	for i := range r.columns {
		if c := &r.columns[i]; c.Flat {
			dst = r.AppendFlat(dst, i, m)
		} else {
			dst = m.AppendColumn(append(dst, c.Prefix...), c.Picks)
		}
	}
	if len(dst) == start {
		return append(dst, "{}"...)
	}
	dst[start] = '{' // in place of the first field's comma
	return append(dst, '}')
}

// ShardOf returns the shard of a row's key.
func (r *Reader) ShardOf(key []byte) int {
	if r.join.Shards == 1 {
		return 0
	}
	return r.shardOfParts(key)
}
