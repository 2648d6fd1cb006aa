package row

import (
	"math"
	"strconv"
	"time"
)

// EarliestHeader is on each message of rows from a join with event time. Its value is
// [Frontier.Earliest] as it stood just before the message's first row.
const EarliestHeader = "Join-Earliest"

// Frontier is what a shard with event time promises about its future rows. Times are Unix
// nanoseconds. The zero value promises nothing.
type Frontier struct {
	// Earliest is the earliest time that a record in a future row can be dated, unless that record
	// came late.
	Earliest int64 `json:"earliest"`
	// Until is the log time at which the shard counts as silent, if it gets no record.
	Until int64 `json:"until"`
}

// Unknown is the frontier of a shard that has not been heard from.
var Unknown = Frontier{Earliest: math.MinInt64, Until: math.MaxInt64}

// HoldsAt reports whether the frontier still applies at the log time t, because the shard does not
// count as silent yet. t may be zero.
func (f Frontier) HoldsAt(t time.Time) bool {
	return f.Until > 0 && (t.IsZero() || t.UnixNano() < f.Until)
}

// ReadFrontier returns the frontier that a message's headers give, for its own rows and all later ones.
func ReadFrontier(header map[string][]string) Frontier {
	for _, text := range header[EarliestHeader] {
		if earliest, err := strconv.ParseInt(text, 10, 64); err == nil {
			return Frontier{Earliest: earliest, Until: math.MaxInt64}
		}
	}
	return Frontier{}
}
