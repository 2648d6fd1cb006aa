package forwarding

import (
	"cmp"
	"strconv"
	"strings"
)

// Place is where a message is in the output stream.
type Place struct {
	Seq uint64 `json:"seq"`
	// Line counts from 1 in a pack whose rows are sent one by one, and is otherwise 0.
	Line int `json:"line,omitempty"`
}

// Compare orders places.
func (p Place) Compare(q Place) int {
	return cmp.Or(cmp.Compare(p.Seq, q.Seq), cmp.Compare(p.Line, q.Line))
}

// ID identifies a message of rows by its place and the time that it was stored. A backup keeps
// both, while a join that is created again repeats only the place. An ID is
// the Nats-Msg-Id of rows without a [Fingerprint].
type ID struct {
	Place
	Stamp int64 // when the output stream stored it, in Unix nanoseconds
}

// Text is the header's value: JOIN.STAMP.SEQ, and .LINE if there is one.
func (id ID) Text(join string) string {
	text := append(append(make([]byte, 0, 128), join...), '.')
	text = strconv.AppendUint(append(strconv.AppendInt(text, id.Stamp, 10), '.'), id.Seq, 10)
	if id.Line > 0 {
		text = strconv.AppendInt(append(text, '.'), int64(id.Line), 10)
	}
	return string(text)
}

// ParseID reads a Nats-Msg-Id, and reports whether it belongs to one of the join's rows.
func ParseID(join, text string) (id ID, ok bool) {
	parts := strings.SplitN(text, ".", 4)
	if len(parts) < 3 {
		return ID{}, false
	}
	// Errors need no check: a number that does not parse fails the comparison below.
	id.Stamp, _ = strconv.ParseInt(parts[1], 10, 64)
	id.Seq, _ = strconv.ParseUint(parts[2], 10, 64)
	if len(parts) == 4 {
		id.Line, _ = strconv.Atoi(parts[3])
	}
	return id, id.Text(join) == text
}

// Covers reports whether id is other, or was stored after it in the same output stream.
func (id ID) Covers(other ID) bool { return id.Compare(other.Place) >= 0 && id.Stamp >= other.Stamp }
