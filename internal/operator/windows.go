package operator

import "time"

// Windows describes the open windows of a join that has windows.
type Windows struct {
	// Open counts each key's windows that have records and are yet to close.
	Open int
	// NextClose is the first end of any of them, on the clock. It is zero if all of them came late.
	NextClose time.Time
}
