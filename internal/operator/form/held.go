package form

import (
	"iter"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator"
)

// HeldOf is [HeldBy] for one key.
func HeldOf(op operator.Operator, key []string) iter.Seq[Held] {
	return func(yield func(Held) bool) {
		for held := range HeldBy(op) {
			if slices.Equal(held.Key(), key) && !yield(held) {
				return
			}
		}
	}
}
