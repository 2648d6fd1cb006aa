package expr

// Marks returns how each operator and function shows in an expression.
func Marks() (marks []string) {
	for _, op := range operators {
		marks = append(marks, " "+op.name+" ")
	}
	for _, f := range functions {
		marks = append(marks, f.name+"(")
	}
	return marks
}
