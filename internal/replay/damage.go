package replay

import (
	"errors"
	"fmt"
)

// Damage is harm from outside, such as a deleted entry or snapshot, that a shard cannot
// safely get past by itself. The shard stops until someone runs worker resume.
type Damage struct{ Cause string }

func (d *Damage) Error() string { return d.Cause }

// IsDamage reports whether an error is or wraps a [*Damage].
func IsDamage(err error) bool {
	_, damaged := errors.AsType[*Damage](err)
	return damaged
}

// Truncated returns the damage of a log that has lost its end, given the last entry that was read.
func Truncated(read uint64) *Damage {
	return &Damage{fmt.Sprintf("the log is shorter than its mark: entry %d was read, and the server has since lost it", read)}
}

// EntriesWere begins a sentence about a range of entries, such as "3 entries, 4 to 6, were".
func EntriesWere(from, to uint64) string {
	if from == to {
		return fmt.Sprintf("entry %d was", from)
	}
	return fmt.Sprintf("%d entries, %d to %d, were", to-from+1, from, to)
}
