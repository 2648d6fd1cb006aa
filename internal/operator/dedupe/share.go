package dedupe

// ResetCounts is for a Memory that has been inherited from another shard, which goes on counting what it forgot.
func (m *Memory) ResetCounts() { m.forgotten = 0 }
