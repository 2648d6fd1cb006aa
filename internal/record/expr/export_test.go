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

// Canonical returns an expression as messages spell it, or as it is if it does not parse.
func Canonical(text string) string {
	var err error
	func() {
		defer catch[*Error](&err)
		text = spelling(parse(text))
	}()
	return text
}
