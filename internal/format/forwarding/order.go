package forwarding

import (
	"strconv"
	"strings"
)

// OrderHeader is on the rows of a join whose output.subject is a bucket's. It has each row's [Order] as a note.
const OrderHeader = "Join-Order"

// OrderSize is the most bytes that one note has.
const OrderSize = 4 * len("-1y2p0ij32e8e8.")

// Order is a row's position among the rows of all shards. It does not depend on which shard commits first.
type Order struct {
	// Matched is when the row's records were matched, in Unix nanoseconds.
	Matched int64
	// Seq and Index are the place of the row's newest record, in the user's stream or else in
	// the log. They order the rows of one packed message, which share their time. Seq is never zero.
	Seq   uint64
	Index uint32
	// Arrived is zero if Matched is a log time. If Matched is an event time, which many rows may
	// share, Arrived is when the row's newest record was stored.
	Arrived int64
}

// onEventTime reports whether Matched is an event time, and so cannot be compared with a log time.
func (o Order) onEventTime() bool { return o.Arrived != 0 }

// Known reports whether the row has an order. A pack that goes whole has no order, and neither has a row
// that was made before output.subject named a bucket.
func (o Order) Known() bool { return o.Seq != 0 }

// Text is the row's note.
func (o Order) Text() string { return joinNumbers(o.Matched, int64(o.Seq), int64(o.Index), o.Arrived) }

// ParseOrder is the reverse of [Order.Text]. It returns zero for any other text.
func ParseOrder(text string) Order {
	var n [4]int64
	if !splitNumbers(text, n[:]) {
		return Order{}
	}
	return Order{n[0], uint64(n[1]), uint32(n[2]), n[3]}
}

// joinNumbers writes numbers in base 36, with dots between.
func joinNumbers(numbers ...int64) string {
	text := make([]byte, 0, 128)
	for _, n := range numbers {
		text = append(strconv.AppendInt(text, n, 36), '.')
	}
	return string(text[:len(text)-1])
}

// splitNumbers reports whether the text has exactly len(numbers) numbers, which it parses into numbers.
func splitNumbers(text string, numbers []int64) bool {
	if strings.Count(text, ".") != len(numbers)-1 {
		return false
	}
	for i := range numbers {
		var part string
		var err error
		part, text, _ = strings.Cut(text, ".")
		if numbers[i], err = strconv.ParseInt(part, 36, 64); err != nil {
			return false
		}
	}
	return true
}
