package forwarding

import "cmp"

// LabelHeader is on a message in the target that has fingerprints, or is in a bucket.
// It has its [Label].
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
	// last row. Rows of version 1 have neither.
	Due    int64
	Number uint64
	Order  Order
}

// Encode returns the header's value.
func (l *Label) Encode() string {
	return joinNumbers(l.Began, l.Stamp, int64(l.Seq), int64(l.Line), int64(l.Shard), l.Due-l.Stamp, int64(l.Number),
		l.Time()-l.Due, int64(l.Order.Seq), int64(l.Order.Index), l.Order.Arrived)
}

// ParseLabel is the reverse of [Label.Encode].
func ParseLabel(text string) (l Label, ok bool) {
	var n [11]int64
	if !splitNumbers(text, n[:]) {
		return Label{}, false
	}
	l = Label{Began: n[0], ID: ID{Place{uint64(n[2]), int(n[3])}, n[1]}, Shard: int(n[4]), Due: n[1] + n[5], Number: uint64(n[6])}
	if n[8] != 0 {
		l.Order = Order{l.Due + n[7], uint64(n[8]), uint32(n[9]), n[10]}
	}
	return l, true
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
	if l.Began != held.Began || l.Number == 0 {
		return true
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
