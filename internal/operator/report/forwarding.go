package report

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Fingerprint returns what the forwarder recognises a row by if the row is made again. text is the row's JSON.
func Fingerprint(row *operator.Outcome, text []byte) forwarding.Fingerprint {
	places := make([]byte, 0, 128)
	if hasWindow(row) { // its records are not kept, and a window that has been forgotten can give another row
		return forwarding.FingerprintOf(append(appendIdentity(places, row), text...))
	}
	for i := range row.Defining {
		origin, stored := row.Origin(i)
		if !origin.Known() {
			return forwarding.Fingerprint{}
		}
		places = origin.Append(binary.AppendVarint(append(places, byte(row.Members[i].Source)), stored))
	}
	return forwarding.FingerprintOf(places)
}

// LetterFingerprint is [Fingerprint] for the dead letter that an outcome has given.
func LetterFingerprint(o *operator.Outcome, l *deadletter.Letter, form spec.Form) forwarding.Fingerprint {
	about := append(append(make([]byte, 0, 128), l.Reason...), 0)
	switch {
	case o.Kind == operator.Dead:
		rec := o.Record(0)
		if !rec.Origin.Known() {
			return forwarding.Fingerprint{}
		}
		about = rec.Origin.Append(binary.AppendVarint(append(append(about, rec.Source...), 0), rec.Stored.UnixNano()))
	case form == spec.FormMatch:
		row := Fingerprint(o, nil)
		if !row.Known() {
			return row
		}
		about = append(about, row[:]...)
	default: // the row of one key, or of one window, can fail time and again
		about = append(binary.AppendVarint(appendIdentity(about, o), o.Time().UnixNano()), l.Detail...)
	}
	return forwarding.FingerprintOf(about)
}

// Revision returns the revision of a Row or a Removed, in a join whose rows take the place of earlier ones.
func Revision(row *operator.Outcome, text []byte) forwarding.Revision {
	asOf := row.Time().UnixNano()
	if !hasWindow(row) {
		asOf, _ = row.Matched()
	}
	return forwarding.NewRevision(appendIdentity(make([]byte, 0, 128), row), asOf, text)
}

func hasWindow(o *operator.Outcome) bool { return o.Window != operator.Span{} }

// appendIdentity appends a row's window, if any, and its key.
func appendIdentity(dst []byte, row *operator.Outcome) []byte {
	key := row.RawKey()
	dst = binary.AppendVarint(binary.AppendVarint(dst, row.Window.Start), row.Window.End)
	return append(binary.AppendUvarint(dst, uint64(len(key))), key...)
}

// Order returns where a row stands among the rows of all shards. Windows go by their ends.
func Order(row *operator.Outcome) forwarding.Order {
	if hasWindow(row) {
		return forwarding.Order{Matched: row.Window.End, Seq: 1}
	}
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
