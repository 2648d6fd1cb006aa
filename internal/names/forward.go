package names

import (
	"strconv"
	"strings"
)

// Root is the first token of every subject that a join owns: see [Own].
const Root = "join"

// ForwarderJob is the job of publishing rows to output.subject.
const ForwarderJob = "forwarder"

// ForwarderKey holds the forwarder's progress, in a join's bucket.
const ForwarderKey = "forwarder"

// TargetStream is the stream that output.create makes, unless rows go to a bucket.
func TargetStream(join string) string { return Bucket(join) + "_TO" }

// RowsAndMarks matches every [Out] and [Mark] of a join, and no dead letter.
func RowsAndMarks(join string) string { return Own(join) + "*.*" }

// ReadOutput takes apart a subject that [Out] or [Mark] made. For any other, shard is -1.
func ReadOutput(join, subject string) (shard int, isMark bool) {
	kind, number, _ := strings.Cut(strings.TrimPrefix(subject, "join."+join+"."), ".")
	shard, err := strconv.Atoi(number)
	if err != nil || shard < 0 || kind != "out" && kind != "mark" {
		return -1, false
	}
	return shard, kind == "mark"
}
