package lookup

import "github.com/jetjoin/jetjoin/internal/operator/clock"

// A history that reads another join gets its changes out of order, since one shard of that join
// may be days ahead of the next. A later change then proves nothing, so the history has a
// limit: the earliest date that a change still to come may have. Rows from that date on wait.

// SetLimits replaces the histories' limits: see [operator.Input.LimitClock]. It then calls retry with each row
// that was waiting for a limit and need not wait for the new limit.
func (ts *Tables) SetLimits(earliest map[string]int64, retry func(*Row)) {
	for _, t := range ts.list {
		t.state.Limit = nil
		if at, limited := earliest[t.Name]; limited && t.history() {
			t.state.Limit = new(clock.EarlierBy(at, int64(ts.join.Lateness)))
		}
	}
	for _, t := range ts.list {
		ts.Waiting.retryWhile(&t.blocked.byLimit, func(date int64) bool { return !t.limitHolds(date) }, retry)
	}
}

// AwaitsLimit reports whether any row waits for a history's limit to rise.
func (ts *Tables) AwaitsLimit() bool {
	for _, t := range ts.list {
		if _, waits := ts.Waiting.least(&t.blocked.byLimit); waits {
			return true
		}
	}
	return false
}

// limitHolds reports whether another join may yet send a change with a given date, or an earlier one.
func (t *Table) limitHolds(date int64) bool { return t.state.Limit != nil && *t.state.Limit <= date }
