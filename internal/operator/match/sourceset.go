package match

import (
	"github.com/jetjoin/jetjoin/internal/spec"
)

// sourceSet is a set of sources, one bit each by their place in the Spec.
type sourceSet uint64

func only(source int) sourceSet { return 1 << source }

func (set sourceSet) has(source int) bool { return set&only(source) != 0 }

// anchor is the source that windows are measured from.
const anchor = spec.Anchor

func requiredOf(join *spec.Spec) (set sourceSet) {
	for i := range join.Sources {
		if !join.Sources[i].Optional {
			set |= only(i)
		}
	}
	return set
}

// others returns every source but the given one.
func (c *Join) others(source int) sourceSet { return (only(len(c.join.Sources)) - 1) &^ only(source) }

func (c *Join) namesOf(set sourceSet) (found []string) {
	for i := range c.join.Sources {
		if set.has(i) {
			found = append(found, c.join.Sources[i].Name)
		}
	}
	return found
}
