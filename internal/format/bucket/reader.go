package bucket

import "github.com/jetjoin/jetjoin/internal/version"

// Reader is how far a join has read another join's rows. It is stored in the other join's bucket.
type Reader struct {
	Version version.Number `json:"version"`
	// Next is the first sequence of the output stream that the reader may still need, or zero if unknown.
	Next uint64 `json:"next,omitempty"`
}
