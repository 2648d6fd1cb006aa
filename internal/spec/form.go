package spec

// Form is which of the three kinds of join a file describes. Each has its own operator.
type Form string

// The forms of a join.
const (
	// FormMatch has a row for records that meet.
	FormMatch Form = "match"
	// FormWindow has a row for all of one key's records in a span of time.
	FormWindow Form = "window"
	// FormView has a row for the current state of each key of its first table.
	FormView Form = "view"
)

// FormOf returns a join's form.
func FormOf(s *Spec) Form {
	switch {
	case len(s.Sources) == 0 && len(s.Tables) > 0:
		return FormView
	case s.Window != Window{}:
		return FormWindow
	}
	return FormMatch
}
