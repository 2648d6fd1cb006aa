// Package memory holds the garbage collector to a process's memory. It changes the whole Go runtime, so it
// is for programs, and not for the packages under pkg.
package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// program is resident memory that the Go runtime does not count: the program's own code and data.
const program = 40e6

// Limit has the garbage collector keep the process within so many bytes, unless GOMEMLIMIT is set. It also calls [Pace].
func Limit(bytes int64) {
	Pace()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(runtimeLimit(bytes))
	}
}

// runtimeLimit leaves a tenth spare, since the runtime's limit is soft. A container may be too small even for that,
// and a limit near zero would have the collector run without a pause.
func runtimeLimit(bytes int64) int64 { return max(bytes/10*9-program, bytes/2) }

// Pace makes the garbage collector keep up with a large heap, unless GOGC is set.
func Pace() {
	if os.Getenv("GOGC") == "" {
		pace(100)
	}
}

// pace sets the garbage collector's target so that garbage stays at a few percent of a large heap,
// where Go would let the heap double. Collecting that often is cheap, because waiting records hold
// no pointers. A small heap is allowed a higher percentage, or passing messages would cause
// constant collections. So is a heap with many pointers, such as that of windows or a view: it may grow by as
// much as a collection has to scan.
func pace(current int) {
	const headroom, leastPercent = 32 << 20, 4
	const leastHeap = 8 << 20 // a smaller heap counts as this size, since more room would only raise an idle worker's memory
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	live, scanned := max(samples[0].Value.Uint64(), leastHeap), samples[1].Value.Uint64()
	percent := int(max(100*max(headroom, min(scanned, live))/live, leastPercent))
	if percent != current {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new([32]byte), pace, percent) // again after the next collection
}
