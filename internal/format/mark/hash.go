package mark

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
)

// Hash sums up the entries of a log and the decisions made about them. A replay
// must reach the one in the mark, so how it is worked out is a stored format.
type Hash uint64

// Entry adds an entry of the log.
func (h Hash) Entry(seq uint64, stamp time.Time) Hash {
	return h.mix(seq).mix(uint64(stamp.UnixNano()))
}

// Decision adds an outcome. The wording of a dead letter and the text of a row
// are left out, so that a later release may improve them.
func (h Hash) Decision(o *operator.Outcome) Hash {
	h = h.mix(uint64(o.Kind))
	for i := range len(o.Reason) {
		h = h.mix(uint64(o.Reason[i]))
	}
	for _, m := range o.Members {
		h = h.mix(m.Seq).mix(uint64(m.Index))
	}
	return h
}

func (h Hash) mix(word uint64) Hash {
	h = (h ^ Hash(word)) * 0x9e3779b97f4a7c15
	return h ^ h>>29
}
