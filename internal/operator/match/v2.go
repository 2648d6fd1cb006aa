package match

import (
	"cmp"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/version"
)

// byV2 reports whether the Join replays what version 2, or an earlier one, decided. That version had no cold
// part, limited the waiting records by default, and made room by evicting the oldest. It also let a retried
// record have a row although some of its partners might have been forgotten.
func (s *settings) byV2() bool { return s.rules.UpTo(version.Second) }

func (s *settings) waitingLimit() int64 {
	if s.byV2() {
		return cmp.Or(s.join.MaxWaiting, 256_000_000)
	}
	return s.join.WaitingLimit()
}

// forgetsUpToByV2 returns when the oldest record that the shard holds was stored.
func (b *budget) forgetsUpToByV2() int64 {
	oldest := cmp.Or(b.waiting.OldestStored(), clock.Forever)
	if _, stored, waits := b.rows.OldestTimes(); waits {
		oldest = min(oldest, cmp.Or(stored, oldest))
	}
	return oldest
}

func (j *Join) evictOldestByV2() {
	j.fates.deadLetter(j.waiting.Store.Oldest(), record.Overflow, 0, j.budget.oldestDetail())
}

// ignoresForgottenByV2 reports whether forgotten records of a source do not count against a late record.
func (s *settings) ignoresForgottenByV2(rec *records.Slot, source int, missing records.SourceSet) bool {
	return s.byV2() && rec.Is(records.Retried) && !missing.Has(source)
}
