package status

import "github.com/jetjoin/jetjoin/internal/record"

// Recent is what has lately become of a source's records: in the last five to ten minutes, and
// under the settings that each shard has now. So a corrected timeout shows at once.
type Recent struct {
	// TimedOut of the Settled records waited in vain.
	Settled  uint64 `json:"settled"`
	TimedOut uint64 `json:"timed_out"`
	// Absent of the join's Rows were made without the source.
	Rows   uint64 `json:"rows"`
	Absent uint64 `json:"absent"`
}

func (r *Report) addUpRecent() {
	for _, shard := range r.Shards {
		for i, waits := range shard.Mark.RecentWaits(r.Settings, r.Time) {
			recent := &r.Sources[i].Recent
			recent.Settled += waits.Settled
			recent.TimedOut += waits.TimedOut
			recent.Rows += waits.Rows
			recent.Absent += waits.Absent
		}
	}
}

// RouterBacklog is the messages that are unread in the streams that the join reads.
func (r *Report) RouterBacklog() uint64 {
	if r.Router == nil {
		return 0
	}
	return r.Router.Backlog
}

// ForwarderBacklog is the rows that wait to be sent to output.subject.
func (r *Report) ForwarderBacklog() uint64 {
	if r.Forwarder == nil {
		return 0
	}
	return r.Forwarder.Backlog
}

func (r *Report) deadLetters() uint64 {
	letters := total(r.DeadRows)
	for _, source := range r.Sources {
		letters += total(source.Dead)
	}
	for _, table := range r.Tables {
		letters += total(table.Dead)
	}
	return letters
}

func total(dead map[record.Reason]uint64) (sum uint64) {
	for _, n := range dead {
		sum += n
	}
	return sum
}
