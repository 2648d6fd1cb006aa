package forwarding

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"strconv"
	"strings"
)

// LabelHeader is on each message in the target, except those that version 2 sent.
// It has the part of the message's [Label] that is not in its Nats-Msg-Id, as varints in base64.
const LabelHeader = "Join-Label"

// LabelRoom is the most by which a label and an id make a message larger than it was in the
// output stream, apart from the join's name.
const LabelRoom = 128

// Label is what a later forwarder needs to know of a message that it finds in the target.
type Label struct {
	Began int64 // the [Progress.Began] of the forwarder that sent the message
	ID
	Shard int
	// Due and Number are the log time, in Unix nanoseconds, and the number of the message's
	// last row. They are zero unless the row has a fingerprint or a revision, or goes to a bucket.
	Due    int64
	Number uint64
	Order  Order
}

// Encode returns the header's value. byFingerprint says that the message's id is a [MessageID], which has
// Began, and not the text of its [ID].
func (l *Label) Encode(byFingerprint bool) string {
	numbers := append(make([]int64, 0, mostInLabel), l.Stamp-l.Began, int64(l.Shard))
	if byFingerprint || l.Due != 0 || l.Number != 0 || l.Order.Known() {
		numbers = append(numbers, l.Due-l.Stamp, int64(l.Number))
	}
	if byFingerprint {
		numbers = append(numbers, int64(l.Seq), int64(l.Line))
	}
	if l.Order.Known() {
		numbers = append(numbers, l.Order.Matched-l.Due, int64(l.Order.Seq), int64(l.Order.Index), l.Order.Arrived)
	}
	raw := make([]byte, 0, mostInLabel*binary.MaxVarintLen64)
	for _, n := range numbers {
		raw = binary.AppendVarint(raw, n)
	}
	return string(base64.RawURLEncoding.AppendEncode(make([]byte, 0, 128), raw))
}

const mostInLabel = 10

// ParseLabel returns the label of a message in the target, given its Nats-Msg-Id and its [LabelHeader], and
// reports whether the sender sent the message. Without that header, only the label's ID is filled in.
func ParseLabel(sender, messageID, text string) (l Label, ok bool) {
	id, byPlace := ParseID(sender, messageID)
	n := readVarints(text)
	switch rest, named := strings.CutPrefix(messageID, sender+"."); {
	case byPlace && len(n) < 2:
		return Label{ID: id}, true
	case byPlace:
		l.ID, l.Began = id, id.Stamp-n[0]
	case named && len(n) >= 6:
		began, _, _ := strings.Cut(rest, ".")
		var err error
		if l.Began, err = strconv.ParseInt(began, 36, 64); err != nil {
			return Label{}, false
		}
		l.ID = ID{Place{uint64(n[4]), int(n[5])}, l.Began + n[0]}
		n = append(n[:4], n[6:]...)
	default:
		return Label{}, false
	}
	if l.Shard = int(n[1]); len(n) >= 4 {
		l.Due, l.Number = l.Stamp+n[2], uint64(n[3])
	}
	if len(n) == 8 {
		l.Order = Order{l.Due + n[4], uint64(n[5]), uint32(n[6]), n[7]}
	}
	return l, l.Shard >= 0 // which may be past the last, after a restore from before a growth
}

// readVarints returns nil for text that is not varints in base64.
func readVarints(text string) []int64 {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return nil
	}
	numbers := make([]int64, 0, mostInLabel)
	for len(raw) > 0 {
		n, size := binary.Varint(raw)
		if size <= 0 {
			return nil
		}
		numbers, raw = append(numbers, n), raw[size:]
	}
	return numbers
}

// Time is what the rows of different shards are ordered by.
func (l *Label) Time() int64 {
	if l.Order.Known() {
		return l.Order.Matched
	}
	return l.Due
}

// Replaces reports whether the row with label l is to overwrite the row with label held in a bucket. The later
// row wins. If the labels do not show which is later, l wins, as the row sent last. sameKey says that the two
// rows have the same join key.
func (l *Label) Replaces(held *Label, sameKey bool) bool {
	if l.Began != held.Began {
		return true
	} else if l.Number == 0 { // nothing is known but the rows' order in the output stream
		return cmp.Or(cmp.Compare(l.Stamp, held.Stamp), l.Compare(held.Place)) >= 0
	}
	byNumber := 1
	if l.Shard == held.Shard {
		byNumber = cmp.Compare(l.Number, held.Number)
	}
	switch byDue := cmp.Compare(l.Due, held.Due); {
	case l.Order.Known() != held.Order.Known() || l.Order.onEventTime() != held.Order.onEventTime():
		// Their times are of different kinds. One key's rows come in order, and Due is always a log time.
		return sameKey || byDue >= 0
	case sameKey && l.Order.onEventTime() && byDue*byNumber >= 0:
		// A key's later row can have an earlier event time, so go by the rows' numbers. Number and Due
		// contradict each other only after a restore.
		return byNumber > 0
	case l.Time() != held.Time():
		return l.Time() > held.Time()
	case sameKey || !l.Order.Known():
		return byNumber > 0
	}
	mine, other := l.Order, held.Order
	return cmp.Or(cmp.Compare(mine.Arrived, other.Arrived), cmp.Compare(mine.Seq, other.Seq), cmp.Compare(mine.Index, other.Index), byNumber) > 0
}
