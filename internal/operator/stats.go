package operator

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
)

// Stats describes the state of an [Operator].
type Stats struct {
	Summary
	// LogTime is the latest time that the log has shown. No later outcome has an earlier time.
	LogTime time.Time
	// Forgotten counts the records that dedupe had to forget early, to stay within max_waiting.
	Forgotten uint64
	// Tables are in the order of the join file.
	Tables   []tablestats.Stats
	Frontier Frontier
	// View is zero unless the join is a view.
	View    tablestats.View
	Slowest Slowest
	Windows Windows
}

// Summary is how much an operator holds, and how far its clock has come.
type Summary struct {
	Held   int       // records, including those that have joined and may join again
	Bytes  int64     // what they count against max_waiting
	Oldest time.Time // when the oldest of them was stored
	Clock  time.Time // what deadlines are compared with; zero until it is known
}

// Frontier tells a join that reads this operator's rows how far its own clock may go.
// Its times are Unix nanoseconds, and are zero without event time.
type Frontier struct {
	// Earliest is a time that no record of a later row is dated before, unless that record comes late.
	Earliest int64
	// Until is the log time at which the shard falls silent if it gets no record.
	Until int64
}

// Slowest is the source that holds the clock back. It is zero if no source does.
type Slowest struct {
	Source string
	// Until is the log time at which the source stops holding the clock back, if it stays silent.
	Until time.Time
}

// CopyPause is how long a table must go without a change for its copies to be compared.
// It allows for a producer that sends a change to one shard after another.
const CopyPause = 5 * time.Second
