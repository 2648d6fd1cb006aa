package spec

import (
	"github.com/jetjoin/jetjoin/internal/format"
)

// later lists the settings that the first release does not have. Each takes the
// version that a worker must know to decide rightly with it.
var later = []struct {
	setting string // as in the stored JSON
	takes   format.Version
	used    func(*Spec) bool
}{}

// Needs returns the lowest version that can say all of a join's settings.
func Needs(s *Spec) format.Version {
	needs := format.First
	for _, l := range later {
		if l.used(s) {
			needs = max(needs, l.takes)
		}
	}
	return needs
}
