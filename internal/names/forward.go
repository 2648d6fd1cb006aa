package names

import (
	"strconv"
	"strings"
)

// Root is the first token of every subject that a join owns: see [Own].
const Root = "join"

// The jobs of publishing rows to output.subject, and dead letters to output.dead. A further lane
// adds its number.
const (
	ForwarderJob     = "forwarder"
	DeadForwarderJob = "dead-forwarder"
)

// ProgressKey is the key in a join's bucket that holds the progress of a forwarder's job.
func ProgressKey(job string) string { return "progress." + job }

// UndividedProgressKey is where version 2 kept the progress of its only forwarder.
const UndividedProgressKey = ForwarderJob

// TargetStream is the stream that output.create makes, unless rows go to a bucket.
func TargetStream(join string) string { return Bucket(join) + "_TO" }

// DeadTargetStream is the stream that output.create makes for output.dead.
func DeadTargetStream(join string) string { return Bucket(join) + "_DEAD" }

// RowsAndMarks matches every [Out] and [Mark] of a join, and no dead letter.
func RowsAndMarks(join string) string { return Own(join) + "*.*" }

// RowsAndMarksIn is [RowsAndMarks] for one shard.
func RowsAndMarksIn(join string, shard int) string { return Own(join) + "*." + strconv.Itoa(shard) }

// ReadOutput takes apart a subject that [Out], [Dead] or [Mark] made. For any other, shard is -1.
func ReadOutput(join, subject string) (shard int, isMark bool) {
	kind, number, _ := strings.Cut(strings.TrimPrefix(subject, "join."+join+"."), ".")
	if kind == "dead" {
		number, _, _ = strings.Cut(number, ".")
	}
	shard, err := strconv.Atoi(number)
	if err != nil || shard < 0 || kind != "out" && kind != "dead" && kind != "mark" {
		return -1, false
	}
	return shard, kind == "mark"
}

// ReadDead returns the reason and the source in a subject that [Dead] made.
func ReadDead(subject string) (reason, source string) {
	if tokens := strings.Split(subject, "."); len(tokens) == 6 {
		return tokens[4], tokens[5]
	}
	return "", ""
}
