package mark

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/record"
)

// Losses count the ways in which one source's records fail to reach a row that they belong in.
type Losses struct {
	// Late counts the late dead letters, including letters that stand for a row.
	Late uint64 `json:"late,omitempty"`
	// TooLate counts the records that arrived after a partner had stopped waiting.
	TooLate uint64 `json:"too_late,omitempty"`
	// OverflowRows overflowed while they waited for a table.
	OverflowRows uint64 `json:"overflow_rows,omitempty"`
}

// losses returns each source's losses since the join was created, in the order of [Counts.Sources].
func (s *Statistics) losses() (all []Losses) {
	late, overflow := slices.Index(Reasons[:], record.Late), slices.Index(Reasons[:], record.Overflow)
	for _, c := range s.Counts.Sources {
		all = append(all, Losses{c.Dead[late] + c.DeadRows[late], c.TooLate, c.DeadRows[overflow]})
	}
	return all
}

// RecentLosses returns the losses of a source that are recent at the given time.
func (s *Statistics) RecentLosses(source int, now time.Time) Losses {
	for _, baseline := range s.Recent.Baselines {
		if baseline.isRecent(now) && source < len(baseline.Losses) {
			ever, old := s.losses()[source], baseline.Losses[source]
			return Losses{rise(ever.Late, old.Late), rise(ever.TooLate, old.TooLate), rise(ever.OverflowRows, old.OverflowRows)}
		}
	}
	return Losses{}
}

// Plus adds the losses of another shard.
func (l Losses) Plus(k Losses) Losses {
	return Losses{l.Late + k.Late, l.TooLate + k.TooLate, l.OverflowRows + k.OverflowRows}
}
