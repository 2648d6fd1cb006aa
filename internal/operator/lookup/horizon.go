package lookup

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/table"
)

// backfillAge is how long before its arrival a change must be dated to count as a backfill, and not as news.
const backfillAge = int64(time.Hour)

// horizon returns the earliest date that a row can have, without being late, if it is matched when the clock
// is at now. A history can drop the versions that ended before the horizon.
func (ts *Tables) horizon(t *Table, now int64) int64 {
	if ts.clock.TablesComeFirst() {
		return clock.Never
	}
	horizon := clock.EarlierBy(now, ts.longestDelay+1)
	if t.state.Floor != 0 {
		return max(horizon, t.state.Floor)
	}
	return horizon
}

// raiseFloor lets a history forget old versions in a shard whose clock has not started, since the shard has had
// no record. Once news has been coming for the join's idle, the shard acts as if a punctual record had come
// that long ago. A backfill moves nothing, because the records that need it may be the next to come.
func (ts *Tables) raiseFloor(t *Table, change *table.Entry) {
	c, idle := ts.clock, int64(ts.join.Idle)
	if c.Now != clock.Never || len(c.Sources) > 0 || change.Time < c.Log-backfillAge || ts.byV2() {
		return
	}
	if t.state.FirstNews == 0 {
		t.state.FirstNews = c.Log
	}
	if c.Log-t.state.FirstNews <= idle {
		return
	}
	now := min(change.Time, c.Log) - idle - int64(ts.join.Lateness)
	if c.Limit != nil {
		now = min(now, c.Limit.At)
	}
	t.state.Floor = max(t.state.Floor, clock.EarlierBy(now, ts.longestDelay+1))
}
