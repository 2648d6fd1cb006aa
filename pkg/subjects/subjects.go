// Package subjects names the subjects, streams and buckets of a join, and
// says which shard a key belongs to.
//
// The functions take names as the join file allows them and do not check them.
package subjects

import (
	"github.com/jetjoin/jetjoin/internal/names"
)

// Consumer is the durable consumer through which a shard's log is read.
const Consumer = names.Consumer

// In is where a source's records for one shard are published.
func In(join string, shard int, source string) string { return names.In(join, shard, source) }

// Out is where a shard's rows are stored.
func Out(join string, shard int) string { return names.Out(join, shard) }

// Rows matches every row of a join. Read it with a JetStream consumer: a plain
// subscription also sees rows of commits that the server refused.
func Rows(join string) string { return names.Rows(join) }

// Dead is where a shard's dead letters of one reason and source are stored.
func Dead(join string, shard int, reason, source string) string {
	return names.Dead(join, shard, reason, source)
}

// DeadLetters matches every dead letter of a join.
func DeadLetters(join string) string { return names.DeadLetters(join) }

// InStream is the stream that holds one shard's log.
func InStream(join string, shard int) string { return names.InStream(join, shard) }

// OutStream is the stream that holds a join's rows and dead letters.
func OutStream(join string) string { return names.OutStream(join) }

// Bucket names both the KV bucket and the object store of a join.
func Bucket(join string) string { return names.Bucket(join) }
