package mark

import (
	"time"
)

// Hash sums up the entries of a log and the decisions made about them. A replay must arrive at the
// same hash as the mark has, so the way to compute it is a stored format.
type Hash uint64

// Entry adds an entry of the log.
func (h Hash) Entry(seq uint64, stamp time.Time) Hash {
	return h.Mix(seq).Mix(uint64(stamp.UnixNano()))
}

// Mix adds one number.
func (h Hash) Mix(word uint64) Hash {
	h = (h ^ Hash(word)) * 0x9e3779b97f4a7c15
	return h ^ h>>29
}
