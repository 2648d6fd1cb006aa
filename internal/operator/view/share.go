package view

import "github.com/jetjoin/jetjoin/internal/spec"

// KeepShare implements [operator.Operator]. A row that is kept goes on from what was last given, so none is given again.
func (v *View) KeepShare(shard, shards int) (unsettled []uint64, _ error) {
	v.shard = shard
	if err := v.rebuild(spec.WithShards(v.join, shards)); err != nil {
		return nil, err
	}
	v.rows.removeIf(func(r *row) bool {
		key := []byte(r.key)
		if v.reader.ShardOf(key) == shard {
			return false
		}
		v.index.update(key, r.lookups, new(lookupList))
		return true
	})
	return nil, nil
}

// removeIf forgets each row, hot or cold, for which leaves reports true.
func (rs *rows) removeIf(leaves func(*row) bool) {
	hot := rs.hot
	rs.hot, rs.touched, rs.hotSize = map[string]*row{}, nil, 0
	for _, r := range hot {
		if leaves(r) {
			rs.counts.subtract(r)
		} else {
			rs.load(r)
		}
	}
	for e := range rs.space.All() {
		if r := decodeRow(e.Key, e.Value); leaves(r) {
			rs.space.Remove(e)
			rs.counts.subtract(r)
		}
	}
}

func (c *rowCounts) subtract(r *row) {
	c.ByState[r.state]--
	if c.Bytes -= r.size(); r.touchedBy != nil {
		c.Touched--
	}
}
