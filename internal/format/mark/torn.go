package mark

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// OversizeHeader is on the dead letter of a row that was too large. It has the letter's turn: how many rows,
// removals and dead letters the shard had made before it.
const OversizeHeader = "Join-Oversize"

// Torn is the output that is already stored beyond a mark's position, and must not be stored again.
// Only a stream with one replica has such output. It is left when a worker stops between the steps of a
// commit, or when the storage fills up in the middle of a batch and has no room for the marks.
type Torn struct {
	Rows    Surplus `json:"rows,omitzero"`
	Letters Surplus `json:"letters,omitzero"`
	// Strays has the [Sum] of each row or dead letter that is stored out of order. A server
	// that restarts tries the rest of a torn batch, and keeps whichever messages fit.
	Strays []uint64 `json:"strays,omitempty"`
	// Oversize has the turn of each stored dead letter with an [OversizeHeader]. The next owner may have
	// another size limit, so it cannot work out which rows became dead letters.
	Oversize []uint64 `json:"oversize,omitempty"`
	// Batches are the IDs of failed batches, which may still count against the server's limit
	// of open batches.
	Batches []string `json:"batches,omitempty"`
}

// Surplus counts the rows, or the dead letters, that follow a mark's position and are stored
// already.
type Surplus struct {
	Count uint64 `json:"count,omitempty"`
	// After is the sequence of the output stream up to which they have been counted.
	// Zero stands for the sequence of the mark itself.
	After uint64 `json:"after,omitempty"`

	// Batch is the ID of the batch that counting has reached, and InBatch how many were counted in it.
	Batch   string `json:"-"`
	InBatch uint64 `json:"-"`
}

// At returns t, which was read from the mark at the sequence seq, in a form that can be stored in a
// later mark: an After of zero is replaced by seq.
func (t Torn) At(seq uint64) Torn {
	t.Rows.After, t.Letters.After = cmp.Or(t.Rows.After, seq), cmp.Or(t.Letters.After, seq)
	return t
}

// Count is how many rows and dead letters there are together.
func (t Torn) Count() uint64 { return t.Rows.Count + t.Letters.Count + uint64(len(t.Strays)) }

// Sum returns a hash of a row or a dead letter.
func Sum(line []byte) uint64 {
	sum := sha256.Sum256(bytes.TrimSuffix(line, []byte("\n")))
	return binary.LittleEndian.Uint64(sum[:])
}

// Skip reports whether the next row or dead letter is stored already, and if so takes
// it off the count.
func (t *Torn) Skip(line []byte, dead bool) bool {
	if len(t.Strays) > 0 {
		if i := slices.Index(t.Strays, Sum(line)); i >= 0 {
			t.Strays = slices.Concat(t.Strays[:i], t.Strays[i+1:]) // a copy, since marks share it
			return true
		}
	}
	next := &t.Rows
	if dead {
		next = &t.Letters
	}
	if next.Count == 0 {
		return false
	}
	next.Count--
	return true
}
