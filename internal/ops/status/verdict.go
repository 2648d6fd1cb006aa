package status

// Health is the verdict on a join: the health of its worst problem.
type Health string

// The verdicts.
const (
	OK Health = "ok"
	// Degraded says that the join works, but loses records or is likely to.
	Degraded Health = "degraded"
	// Blocked says that some or all of the join stands still.
	Blocked Health = "blocked"
)

// Healths has every verdict, the best first.
var Healths = [...]Health{OK, Degraded, Blocked}

// Problem is something that is wrong with a join now.
type Problem struct {
	// Kind is what scripts and alerts go by. docs/operations.md has a row for each.
	Kind   string `json:"kind"`
	Health Health `json:"health"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy"`
	// Join names the other join in which the cause lies, if it lies in another.
	Join string `json:"join,omitempty"`
}
