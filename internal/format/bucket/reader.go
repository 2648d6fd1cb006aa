package bucket

import "github.com/jetjoin/jetjoin/internal/version"

// Reader is how far a join has read another join's rows. It is stored in the other join's bucket.
type Reader struct {
	Version version.Number `json:"version"`
	// Next is the first sequence of the output stream that the reader may still need, or zero if unknown.
	Next uint64 `json:"next,omitempty"`
	// WantsAll asks a view to give all its rows again. The view's workers answer with AllUpTo in its place: a
	// sequence of the output stream by which they have done so.
	WantsAll bool   `json:"wants_all,omitempty"`
	AllUpTo  uint64 `json:"all_up_to,omitempty"`
}
