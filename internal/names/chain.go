package names

import (
	"strconv"
	"strings"
)

// ReaderKey is the key in a join's bucket under which the join named reader announces that it reads
// this join's rows. ReaderKey(">") matches all readers.
func ReaderKey(reader string) string { return "reader." + reader }

// RowCursor names the cursor that an input has in one shard of another join, whose rows the input
// reads.
func RowCursor(input string, shard int) string { return input + "/" + strconv.Itoa(shard) }

// StreamCursor names the cursor that an input has in a further stream. In its first stream, the cursor
// has the input's own name.
func StreamCursor(input, stream string) string { return input + "@" + stream }

// JoinOfLogOrOutput reports whether stream has the name of some join's [InStream] or [OutStream], and
// returns that join.
func JoinOfLogOrOutput(stream string) (join string, ok bool) {
	join, ok = JoinOfOutput(stream)
	return join, ok || IsInStream(join, stream)
}

// JoinOfOutput reports whether stream has the name of some join's [OutStream], and returns that
// join.
func JoinOfOutput(stream string) (join string, ok bool) {
	join, _, _ = strings.Cut(strings.TrimPrefix(stream, Bucket("")), "_")
	return join, stream == OutStream(join)
}

// OutputOf reports whether a subject pattern explicitly asks for a join's rows, dead letters or
// marks, and returns that join. The join may be a wildcard.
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
