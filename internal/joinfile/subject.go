package joinfile

import "github.com/jetjoin/jetjoin/internal/spec"

// CheckRowSubject says what would be wrong with a subject as a join's output.subject, if anything.
func CheckRowSubject(join *spec.Spec, subject string) *spec.Error {
	changed := *join
	changed.Output = spec.Output{Subject: subject}
	return checkOutputSubject(&changed)
}
