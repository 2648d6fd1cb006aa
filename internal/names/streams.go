package names

import (
	"strconv"
	"strings"
)

// Bucket names both the KV bucket and the object store of a join.
func Bucket(join string) string { return "JOIN_" + join }

// InStream is the stream that holds one shard's log.
func InStream(join string, shard int) string { return Bucket(join) + "_IN_" + strconv.Itoa(shard) }

// IsInStream reports whether a stream is the log of any shard of the join. A
// join's name has no underscore, so it cannot be another join's.
func IsInStream(join, stream string) bool {
	shard, err := strconv.Atoi(stream[strings.LastIndexByte(stream, '_')+1:])
	return err == nil && shard >= 0 && stream == InStream(join, shard)
}

// OutStream is the stream that holds a join's rows, dead letters and marks.
func OutStream(join string) string { return Bucket(join) + "_OUT" }

// FromStream is the stream that from.create makes for a source.
func FromStream(join, source string) string { return Bucket(join) + "_FROM_" + source }

// IsFromStream reports whether a stream is named as one that the join made for a source.
func IsFromStream(join, stream string) bool { return strings.HasPrefix(stream, FromStream(join, "")) }

// KVStream is the stream behind a join's KV bucket.
func KVStream(join string) string { return BucketStream(Bucket(join)) }

// BucketStream is the stream behind any KV bucket.
func BucketStream(bucket string) string { return "KV_" + bucket }

// BucketSubject is the subject that a key of any KV bucket is stored on.
func BucketSubject(bucket, key string) string { return "$KV." + bucket + "." + key }

// BucketKey returns the key that a [BucketSubject] was made with, if a subject is one.
func BucketKey(subject string) (key string, ok bool) {
	rest, ok := strings.CutPrefix(subject, "$KV.")
	_, key, _ = strings.Cut(rest, ".")
	return key, ok
}

// JoinOf returns the join whose [KVStream] a stream is, if it is one.
func JoinOf(stream string) (join string, ok bool) { return strings.CutPrefix(stream, KVStream("")) }

// ObjectStream is the stream behind a join's object store.
func ObjectStream(join string) string { return "OBJ_" + Bucket(join) }
