// Package names builds the name of every subject, stream and key that a join has.
// Producers, readers and stored data depend on them, so none ever changes.
//
// The functions take names as the join file allows them, and do not check them.
package names

import (
	"cmp"
	"strconv"
	"strings"
)

// Consumer is the durable consumer through which a shard's log is read.
const Consumer = "worker"

// Own starts every subject of a join, besides those of its bucket and object store.
func Own(join string) string { return "join." + join + "." }

func sharded(join, kind string, shard int) string {
	return Own(join) + kind + "." + strconv.Itoa(shard)
}

// In is where a source's records for one shard are published.
func In(join string, shard int, source string) string {
	return sharded(join, "in", shard) + "." + source
}

// Log is where jetjoin appends entries of its own to a shard's log. They have other
// subjects than records do, so that a producer needs no right to write them.
func Log(join string, shard int, kind string) string {
	return sharded(join, "log", shard) + "." + kind
}

// ReadLog takes a subject of a shard's log apart. It returns the kind that [Log]
// was given and true, or the source that [In] was given and false.
func ReadLog(subject string) (last string, own bool) {
	_, afterName, _ := strings.Cut(strings.TrimPrefix(subject, "join."), ".")
	return subject[strings.LastIndexByte(subject, '.')+1:], strings.HasPrefix(afterName, "log.")
}

// Out is where a shard's rows are stored.
func Out(join string, shard int) string { return sharded(join, "out", shard) }

// Rows matches every row of a join.
func Rows(join string) string { return Own(join) + "out.>" }

// Dead is where a shard's dead letters of one reason and source are stored.
func Dead(join string, shard int, reason, source string) string {
	return sharded(join, "dead", shard) + "." + reason + "." + source
}

// DeadLetters matches every dead letter of a join.
func DeadLetters(join string) string { return Own(join) + "dead.>" }

// DeadLettersOf matches the dead letters of a reason and a source. Empty means any.
func DeadLettersOf(join, reason, source string) string {
	return Own(join) + "dead.*." + cmp.Or(reason, "*") + "." + cmp.Or(source, "*")
}

// DeadLettersIn matches the dead letters of one shard.
func DeadLettersIn(join string, shard int) string { return sharded(join, "dead", shard) + ".>" }

// IsDead reports whether a subject is that of one of the join's dead letters.
func IsDead(join, subject string) bool { return strings.HasPrefix(subject, Own(join)+"dead.") }

// Mark is where a shard's mark is stored.
func Mark(join string, shard int) string { return sharded(join, "mark", shard) }

// Marks matches the marks of all a join's shards.
func Marks(join string) string { return Own(join) + "mark.>" }

// Nudge is where a member tells the others to look at the leases. Nothing stores it.
func Nudge(join string) string { return Own(join) + "fleet" }
