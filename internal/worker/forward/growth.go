package forward

// This file is about a join whose shards have grown, so that a key's rows come from one shard and later from another.

// mustFollow returns a shard's ancestors, until the progress has passed a row of the shard. Every row that the
// ancestors made of the shard's keys is before that row.
func (a *attempt) mustFollow(shard int) []int {
	if tally := a.progress.Shards[shard]; tally.Rows > 0 && a.progress.Next > tally.After {
		return nil
	}
	return a.Topology.Ancestors(shard)
}

// keysHaveMoved reports whether a row that a shard has made may be made again by another shard. That is so if the
// join has grown, or has been restored from before it grew.
func (c *Config) keysHaveMoved(shard int) bool {
	return c.Topology.HasGrown() || shard >= c.Spec.Shards
}

// makersOf returns the shards that may make a shard's rows again.
func (c *Config) makersOf(shard int) (makers []int) {
	for _, n := range c.Lane.Shards(c.Spec.Shards) {
		if n == shard || c.keysHaveMoved(shard) {
			makers = append(makers, n)
		}
	}
	return makers
}
