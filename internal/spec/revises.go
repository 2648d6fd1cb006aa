package spec

// Revises reports whether a row of the join may take the place of an earlier row, as in a view, or a window with updates.
func Revises(s *Spec) bool { return FormOf(s) == FormView || s.Window.Updates > 0 }
