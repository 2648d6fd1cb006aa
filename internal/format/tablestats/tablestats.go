// Package tablestats is the format of what a shard's mark says about the shard's lookup tables.
package tablestats

import "time"

// Stats describe one table in one shard.
type Stats struct {
	Keys int `json:"keys,omitempty"`
	// Versions is how many versions a history has, of all its keys together.
	Versions int `json:"versions,omitempty"`
	// Bytes is what counts against max_held, and Full says that Bytes has passed max_held.
	Bytes int64 `json:"bytes,omitempty"`
	Full  bool  `json:"full,omitempty"`
	// Waiting counts the rows that wait for an entry of the table.
	Waiting int `json:"waiting,omitempty"`
	// Changed is when the table's latest change was stored.
	Changed time.Time `json:"changed,omitzero"`
	Counts
}

// Counts are a shard's totals for one table.
type Counts struct {
	Hits   uint64 `json:"hits,omitempty"`
	Misses uint64 `json:"misses,omitempty"`
	// Dropped counts the misses that unmatched: drop left without a row or a dead letter.
	Dropped uint64 `json:"dropped,omitempty"`
	// LateChanges counts the changes that were dated before a row that had been made
	// already. The last such change came at LastLate.
	LateChanges uint64    `json:"late_changes,omitempty"`
	LastLate    time.Time `json:"last_late,omitzero"`
}

// Copy is a checksum of what a shard's copy of a table held over a span of the log's time.
// Comparing the checksums of all shards shows whether each shard was sent every change.
type Copy struct {
	Sum  uint64    `json:"sum,string"`
	From time.Time `json:"from,omitzero"`
	// To is zero if the copy has not changed since From.
	To time.Time `json:"to,omitzero"`
}
