package spec

import "strings"

// Each makes a record of every element of the field Array, in which that is the field As.
type Each struct {
	Array string `json:"array"`
	As    string `json:"as"`
	// At, if set, names the field that gets the element's index, from 0.
	At string `json:"at,omitempty"`
	// Then, if set, splits each of those records again.
	Then *Each `json:"then,omitempty"`
}

// MaxEachSteps is how many arrays one each may go through.
const MaxEachSteps = 16

// EachSteps returns the entries of an each in order, without their Then. It returns one
// too many if there are more than [MaxEachSteps].
func EachSteps(e Each) (steps []Each) {
	for step := &e; step != nil && *step != (Each{}) && len(steps) <= MaxEachSteps; step = step.Then {
		steps = append(steps, Each{Array: step.Array, As: step.As, At: step.At})
	}
	return steps
}

// EachEntries returns the entries of an each as a join file writes them.
func EachEntries(e Each) (entries []string) {
	for _, step := range EachSteps(e) {
		entry := step.Array + " as " + step.As
		if step.At != "" {
			entry += " at " + step.At
		}
		entries = append(entries, entry)
	}
	return entries
}

// EachMakes reports whether a field is an element or an index that an each adds, or lies inside one.
func EachMakes(e Each, field string) bool {
	outermost, _, _ := strings.Cut(field, ".")
	for _, step := range EachSteps(e) {
		if outermost != "" && (outermost == step.As || outermost == step.At) {
			return true
		}
	}
	return false
}

func (e Each) text() string { return strings.Join(EachEntries(e), ", ") }
