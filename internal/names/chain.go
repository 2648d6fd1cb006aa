package names

import (
	"strconv"
	"strings"
)

// ReaderKey is the key of a join's bucket by which another says that it reads its rows.
// ">" matches all.
func ReaderKey(reader string) string { return "reader." + reader }

// RowCursor names the cursor of an input in the rows of one shard of the join that it reads.
func RowCursor(input string, shard int) string { return input + "/" + strconv.Itoa(shard) }

// JoinOfOutput returns the join whose [OutStream] a stream is named as, if it is.
func JoinOfOutput(stream string) (join string, ok bool) {
	join, _, _ = strings.Cut(strings.TrimPrefix(stream, Bucket("")), "_")
	return join, stream == OutStream(join)
}

// OutputOf returns the join whose rows, dead letters or marks a pattern asks for by
// name, if it does. The join may be a wildcard.
func OutputOf(pattern string) (join string, ok bool) {
	tokens := strings.Split(pattern, ".")
	if len(tokens) < 3 || tokens[0] != "join" {
		return "", false
	}
	switch tokens[2] {
	case "out", "dead", "mark", "*":
		return tokens[1], len(tokens) > 3
	}
	return tokens[1], tokens[2] == ">"
}
