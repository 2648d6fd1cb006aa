package mark

import "cmp"

// Torn is the output that is stored beyond a mark's position, and must not be made
// again. A stream with one replica leaves such output when its storage fills in the
// middle of a batch: it keeps the messages so far, and has no room for the marks.
//
// The first release ignores it, and so repeats those rows as it does its own.
type Torn struct {
	Rows    Surplus `json:"rows,omitzero"`
	Letters Surplus `json:"letters,omitzero"`
}

// Surplus counts the next rows, or the next dead letters, that are stored already.
type Surplus struct {
	Count uint64 `json:"count,omitempty"`
	// After is the sequence of the output stream up to which they have been counted.
	// Zero stands for that of the mark itself.
	After uint64 `json:"after,omitempty"`
}

// At returns t as it stood in a mark at the given sequence, in a form that a later
// mark can carry on.
func (t Torn) At(seq uint64) Torn {
	t.Rows.After, t.Letters.After = cmp.Or(t.Rows.After, seq), cmp.Or(t.Letters.After, seq)
	return t
}

// Count is how many rows and dead letters there are together.
func (t Torn) Count() uint64 { return t.Rows.Count + t.Letters.Count }
