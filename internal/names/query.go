package names

// Query is where a shard's owner answers the requests that workers pass on from query.subject. Nothing stores it.
func Query(join string, shard int) string { return sharded(join, "query", shard) }

// Service is the name under which NATS lists a join that has query.subject.
func Service(join string) string { return "jetjoin-" + join }
