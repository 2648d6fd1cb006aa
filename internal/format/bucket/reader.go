package bucket

import "github.com/jetjoin/jetjoin/internal/version"

// Reader is what a join says in the bucket of another whose rows it reads.
type Reader struct {
	Version version.Number `json:"version"`
	// Next is the first sequence of the output stream that it may still need, or zero if it has not said.
	Next uint64 `json:"next,omitempty"`
}
