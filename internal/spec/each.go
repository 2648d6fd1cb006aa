package spec

import "strings"

// Each holds the setting each, which splits a record into one record for every element of the field
// Array. Each new record has its element in the field As.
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

// EachSteps returns the steps of e in order, each without its Then. It stops after [MaxEachSteps]+1
// steps, so that a caller can tell that there are too many.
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
