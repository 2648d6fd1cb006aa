package report

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/operator"
)

// Fingerprint returns what the forwarder recognises a row by if the row is made again.
func Fingerprint(row *operator.Outcome) forwarding.Fingerprint {
	places := make([]byte, 0, 128)
	for i := range row.Defining {
		origin, stored := row.Origin(i)
		if !origin.Known() {
			return forwarding.Fingerprint{}
		}
		places = origin.Append(binary.AppendVarint(append(places, byte(row.Members[i].Source)), stored))
	}
	return forwarding.FingerprintOf(places)
}

// Order returns where a row stands among the rows of all shards.
func Order(row *operator.Outcome) forwarding.Order {
	newest := slices.MaxFunc(row.Members, func(a, b operator.Member) int {
		return cmp.Or(cmp.Compare(a.Seq, b.Seq), cmp.Compare(a.Index, b.Index))
	})
	matched, onEventTime := row.Matched()
	order := forwarding.Order{Matched: matched, Seq: newest.Seq, Index: newest.Index}
	origin, stored := row.Origin(slices.Index(row.Members, newest))
	if origin.Known() {
		order.Seq, order.Index = origin.Seq, origin.Index
	}
	if onEventTime {
		order.Arrived = max(stored, 1)
	}
	return order
}
