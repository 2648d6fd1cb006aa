package spill

import (
	"fmt"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/spill/budget"
)

// leastMemory leaves as much for state, garbage and files being written as the program itself needs.
const leastMemory = 2 * budget.Overhead

// CheckMemory returns an error if a process could not keep to a given [Limits.Memory]. The error begins with the size,
// so the caller puts the setting's name before it.
func CheckMemory(bytes int64) error {
	container, _ := memlimit.FromCgroup() // zero without a container or a limit
	return checkMemory(bytes, container)
}

func checkMemory(bytes int64, container uint64) error {
	given := humanize.SIWithDigits(float64(bytes), 1, "B")
	switch {
	case bytes == 0:
	case bytes < leastMemory:
		return fmt.Errorf("%s is too little for a worker: give at least %s", given, humanize.SI(leastMemory, "B"))
	case container > 0 && uint64(bytes) > container:
		return fmt.Errorf("%s is over the container's limit of %s, at which the process would be killed: leave the setting out, or raise that limit",
			given, humanize.SIWithDigits(float64(container), 1, "B"))
	}
	return nil
}
