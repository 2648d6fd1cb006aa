// Package memory fits a worker to its container's memory limit.
package memory

import (
	"cmp"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/spec"
)

const (
	// base is what a worker needs for everything of a join but its waiting records and tables.
	base = 64e6
	// slack covers freed records that have not been compacted away yet.
	slack = 1.5
)

// Needed returns the bytes that a worker needs if it owns all of a join's shards, besides its tables.
func Needed(join *spec.Spec) float64 { return neededFor(join.Shards, float64(join.WaitingLimit())) }

func neededFor(shards int, each float64) float64 { return base + slack*each*float64(shards) }

// tableLimits is what one shard may hold of all tables. A table that is not divided
// counts in full too, because each shard has its own copy.
func tableLimits(join *spec.Spec) (sum float64) {
	for _, t := range join.Tables {
		sum += float64(t.MaxHeld)
	}
	return sum
}

// Fit tunes the garbage collector for a worker and its container, and warns if the
// shards that the worker may own could hold more, in all its joins together. No shards means all.
func Fit(joins []*spec.Spec, shards []int, logger *slog.Logger) {
	Pace()
	limit, err := memlimit.FromCgroup()
	if err != nil || limit == 0 {
		return // no container, or one without a limit
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(limit / 10 * 9))
	}
	if len(joins) == 1 {
		warn(joins[0], cmp.Or(len(shards), joins[0].Shards), limit, logger)
	} else {
		warnOfSum(joins, len(shards), limit, logger)
	}
}

// Pace makes the garbage collector keep up with a large heap, unless GOGC is set.
func Pace() {
	if os.Getenv("GOGC") == "" {
		pace(100)
	}
}

// pace sets the garbage collector's target so that garbage stays at a few percent of a large heap,
// where Go would let the heap double. Collecting that often is cheap, because waiting records hold
// no pointers. A small heap is allowed a higher percentage, or passing messages would cause
// constant collections.
func pace(current int) {
	const headroom, leastPercent = 32 << 20, 4
	const leastHeap = 8 << 20 // a smaller heap counts as this size, since more room would only raise an idle worker's memory
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := int(max(100*headroom/max(live[0].Value.Uint64(), leastHeap), leastPercent))
	if percent != current {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new([32]byte), pace, percent) // again after the next collection
}

func warn(join *spec.Spec, shards int, limit uint64, logger *slog.Logger) {
	fits := max(float64(limit)-base, 0) / slack / float64(shards)
	switch tables := tableLimits(join); {
	case float64(join.WaitingLimit())+tables <= fits:
	case tables > 0:
		logger.Warn("max_waiting and the tables' max_held do not fit this container's memory if the worker comes to own every shard that it may: lower them, or raise the limit",
			"max_waiting", humanize.Bytes(uint64(join.WaitingLimit())), "max_held", humanize.SIWithDigits(tables, 2, "B"), "shards", shards,
			"memory_limit", humanize.Bytes(limit), "sum_that_fits", humanize.Bytes(uint64(fits)))
	default:
		logger.Warn("max_waiting does not fit this container's memory if the worker comes to own every shard that it may: lower it, or raise the limit",
			"max_waiting", humanize.Bytes(uint64(join.WaitingLimit())), "shards", shards,
			"memory_limit", humanize.Bytes(limit), "max_waiting_that_fits", humanize.Bytes(uint64(fits)))
	}
}

// warnOfSum warns if the joins together could need more memory than limit. shards is how many
// shards the worker may own, or zero for all.
func warnOfSum(joins []*spec.Spec, shards int, limit uint64, logger *slog.Logger) {
	var sum, most float64
	var largest string
	for _, join := range joins {
		needed := neededFor(cmp.Or(shards, join.Shards), float64(join.WaitingLimit())+tableLimits(join))
		if sum += needed; needed > most {
			most, largest = needed, join.Name
		}
	}
	if sum > float64(limit) {
		logger.Warn("the joins do not fit this container's memory together if the worker comes to own every shard that it may: lower their max_waiting and max_held, or raise the limit",
			"needed", humanize.SIWithDigits(sum, 2, "B"), "memory_limit", humanize.Bytes(limit),
			"largest_join", largest, "largest_needs", humanize.SIWithDigits(most, 2, "B"))
	}
}
