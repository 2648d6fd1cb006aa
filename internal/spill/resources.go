package spill

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/jetjoin/jetjoin/internal/spill/budget"
	"github.com/jetjoin/jetjoin/internal/spill/disk"
)

// Limits are what a process may use for state. The zero value has the defaults.
type Limits struct {
	// Memory is for the whole process, in bytes. By default it is the container's limit, or else 1 GB.
	Memory int64
	// Dir is where state goes that does not fit. By default it is the system's temporary directory.
	Dir string
}

// Resources are the memory and the disk that a process's stores share.
type Resources struct {
	// Memory is that of [Limits], or its default.
	Memory int64
	Budget *budget.Budget
	Dir    *disk.Dir

	// One store spills at a time and one merge runs at a time, which bounds the memory that those take.
	spilling, merging chan struct{}
}

// NewResources returns resources that are shared with no others.
func NewResources(l Limits) *Resources {
	if l.Memory == 0 {
		l.Memory = defaultMemory()
	}
	return &Resources{
		Memory: l.Memory, Budget: budget.New(budget.ForState(l.Memory)), Dir: disk.New(l.Dir),
		spilling: make(chan struct{}, 1), merging: make(chan struct{}, 1),
	}
}

func defaultMemory() int64 {
	if limit, err := memlimit.FromCgroup(); err == nil && limit > 0 {
		return int64(limit)
	}
	return 1e9
}

var shared = struct {
	sync.Mutex
	byLimits map[Limits]*Resources
}{byLimits: map[Limits]*Resources{}}

// Shared returns the same resources to all callers in the process that give the same limits.
// The first call deletes what crashed processes have left in the directory.
func Shared(l Limits) *Resources {
	shared.Lock()
	defer shared.Unlock()
	if shared.byLimits[l] == nil {
		shared.byLimits[l] = NewResources(l)
		shared.byLimits[l].Dir.Sweep()
	}
	return shared.byLimits[l]
}
