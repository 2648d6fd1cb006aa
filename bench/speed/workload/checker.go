package workload

// Checker is given all of an output, and then says whether it was right. A [Tally] is one.
type Checker interface {
	AddLines(text []byte) error
	Complete() error
}
