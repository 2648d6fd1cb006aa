package operator

import "time"

// Stats describes the state of an [Operator].
type Stats struct {
	Summary
	// LogTime is the latest time that the log has shown. No later outcome has an earlier time.
	LogTime time.Time
	// Forgotten counts the records that dedupe had to forget early, to stay within max_waiting.
	Forgotten uint64
	// Tables are in the order of the join file.
	Tables   []TableStats
	Frontier Frontier
	Slowest  Slowest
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

// TableStats describes a shard's part of a table.
type TableStats struct {
	Keys int `json:"keys,omitempty"`
	// Versions is how many versions a history has, of all its keys together.
	Versions int `json:"versions,omitempty"`
	// Bytes is what counts against max_held, and Full says that Bytes has passed max_held.
	Bytes int64 `json:"bytes,omitempty"`
	Full  bool  `json:"full,omitempty"`
	// Waiting counts the rows that wait for the table.
	Waiting int `json:"waiting,omitempty"`
	// Changed is when the table's latest change was stored.
	Changed time.Time `json:"changed,omitzero"`
	TableCounts
}

// TableCounts are a shard's totals for one table. Snapshots store them.
type TableCounts struct {
	Hits   uint64 `json:"hits,omitempty"`
	Misses uint64 `json:"misses,omitempty"`
	// Dropped counts the misses that unmatched: drop left without a row or a dead letter.
	Dropped uint64 `json:"dropped,omitempty"`
	// LateChanges counts the changes that were dated before a row that had been made already.
	// The last of them came at LastLate.
	LateChanges uint64    `json:"late_changes,omitempty"`
	LastLate    time.Time `json:"last_late,omitzero"`
}

// CopyPause is how long a table must go without a change for its copies to be compared.
// It allows for a producer that sends a change to one shard after another.
const CopyPause = 5 * time.Second

// Copy is a checksum of what a shard's copy of a table held over a span of the log's time.
type Copy struct {
	Sum  uint64    `json:"sum,string"`
	From time.Time `json:"from,omitzero"`
	// To is zero if the copy has not changed since From.
	To time.Time `json:"to,omitzero"`
}
