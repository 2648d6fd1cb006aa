package mark

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/tablestats"
)

// Statistics are what a shard reports of itself, to worker status, to the router and to the
// joins that read its rows. A replay of the log depends on none of them.
type Statistics struct {
	Counts Counts `json:"counts"`
	// Held is how many records the shard holds, HeldBytes is what they count against
	// max_waiting, and Oldest is when the oldest of them was stored.
	Held      int       `json:"held,omitempty"`
	HeldBytes int64     `json:"held_bytes,omitempty"`
	Oldest    time.Time `json:"oldest,omitzero"`
	// Windows counts the open windows of all keys, and NextClose is the first of their ends.
	Windows   int       `json:"windows,omitempty"`
	NextClose time.Time `json:"next_close,omitzero"`
	// Clock is the time that deadlines are compared with.
	Clock time.Time `json:"clock,omitzero"`
	// Tables are in the join's order.
	Tables []tablestats.Stats `json:"tables,omitempty"`
	// View is zero unless the join is a view.
	View tablestats.View `json:"view,omitzero"`
	// Forgotten counts the records that dedupe had to forget early, for max_waiting.
	Forgotten uint64 `json:"forgotten,omitempty"`
	// Due is the log time before which no tick can decide anything. It is zero if
	// nothing is held, and in marks of version 1.
	Due time.Time `json:"due,omitzero"`
	// Progress is a log time such that every future row of the shard will be due at that time or
	// later. It is zero in marks of version 1.
	Progress time.Time `json:"progress,omitzero"`

	// Frontier tells the joins that read this join's rows how early its future rows can be dated.
	// It is zero without event time.
	Frontier row.Frontier `json:"frontier,omitzero"`
	// Slowest is the source that holds Clock back, if one does.
	Slowest Slowest `json:"slowest,omitzero"`

	// File is the [spec.Fingerprint] of the settings that the shard decides by.
	File   string `json:"file,omitempty"`
	Recent Recent `json:"recent,omitzero"`
}

// Slowest is the source that holds a shard's clock back.
type Slowest struct {
	Source string `json:"source"`
	// Until is the log time at which the source stops holding the clock back, if it stays silent.
	Until time.Time `json:"until"`
}

// Size is about how large a snapshot of the shard would be.
func (s *Statistics) Size() int64 {
	size := s.HeldBytes + s.View.Bytes
	for _, t := range s.Tables {
		size += t.Bytes
	}
	return size
}
