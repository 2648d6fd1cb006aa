package status

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
)

// Table is a whole table, or one shard's part or copy of it.
type Table struct {
	Name string `json:"name"`
	// Copied says that every shard has the whole table. The table's size and changes are then
	// counted once, not once for each shard.
	Copied bool `json:"copied"`
	// Loading says that records wait until it is loaded, and Full that a shard has passed max_held.
	Loading bool `json:"loading"`
	Full    bool `json:"full"`

	Keys uint64 `json:"keys"`
	// Versions is zero unless it is a history.
	Versions uint64 `json:"versions"`
	Bytes    uint64 `json:"bytes"`
	// FullestBytes is the most that one shard holds, which is what MaxHeld limits unless it is zero.
	FullestBytes uint64 `json:"fullest_bytes"`
	MaxHeld      int64  `json:"max_held"`

	Hits   uint64 `json:"hits"`
	Misses uint64 `json:"misses"`
	// DroppedRows are the misses that unmatched: drop left without a row or a dead letter.
	DroppedRows uint64 `json:"dropped_rows"`
	WaitingRows uint64 `json:"waiting_rows"`

	// Changes is the sum of Applied, Filtered and Dead.
	Changes  uint64                   `json:"changes"`
	Applied  uint64                   `json:"applied"`
	Filtered uint64                   `json:"filtered"`
	Dead     map[record.Reason]uint64 `json:"dead"`
	// LateChanges were applied to a history, but are dated before a row that was made already.
	LateChanges uint64 `json:"late_changes"`
	// Changed is when its latest change was stored.
	Changed time.Time `json:"changed,omitzero"`
}

func tablesOf(s *store.Store, m *mark.Mark) []Table {
	join := s.Spec
	tables := make([]Table, len(join.Tables))
	for i := range tables {
		settings, input := &join.Tables[i], len(join.Sources)+i
		var stats tablestats.Stats // a mark has none until the shard has read
		if i < len(m.Tables) {
			stats = m.Tables[i]
		}
		changes := Source{Dead: map[record.Reason]uint64{}}
		if i < len(m.Counts.Tables) {
			changes.add(&m.Counts.Tables[i])
			changes.In -= m.Counts.Tables[i].Copies
		}
		tables[i] = Table{
			Name: settings.Name, Copied: !spec.Divided(join, settings), Full: stats.Full, MaxHeld: settings.MaxHeld,
			Loading: join.Routed() && m.Routed.Loading(settings.Name, s.Origins[input].Start, s.Origins[input].Last),
			Keys:    uint64(stats.Keys), Versions: uint64(stats.Versions), Bytes: uint64(stats.Bytes), FullestBytes: uint64(stats.Bytes),
			Hits: stats.Hits, Misses: stats.Misses, DroppedRows: stats.Dropped, WaitingRows: uint64(stats.Waiting),
			Changes: changes.In, Applied: changes.Joined, Filtered: changes.Filtered, Dead: changes.Dead,
			LateChanges: stats.LateChanges, Changed: stats.Changed.UTC(),
		}
	}
	return tables
}

func (r *Report) addUpTables(join *spec.Spec) {
	r.Tables = make([]Table, len(join.Tables))
	for i := range r.Tables {
		whole := &r.Tables[i]
		*whole = Table{Name: join.Tables[i].Name, Copied: r.Shards[0].Tables[i].Copied, MaxHeld: r.Settings.Tables[i].MaxHeld, Dead: map[record.Reason]uint64{}}
		routed, _ := r.RoutedInput(whole.Name)
		whole.Loading = routed.Loading
		for _, shard := range r.Shards {
			shard.Tables[i].MaxHeld = whole.MaxHeld
			whole.add(&shard.Tables[i])
		}
	}
}

func (t *Table) add(part *Table) {
	t.Loading, t.Full, t.FullestBytes = t.Loading || part.Loading, t.Full || part.Full, max(t.FullestBytes, part.Bytes)
	t.Keys, t.Versions, t.Bytes = t.Combine(t.Keys, part.Keys), t.Combine(t.Versions, part.Versions), t.Combine(t.Bytes, part.Bytes)
	t.LateChanges = t.Combine(t.LateChanges, part.LateChanges)
	t.Hits += part.Hits
	t.Misses += part.Misses
	t.DroppedRows += part.DroppedRows
	t.WaitingRows += part.WaitingRows
	t.Changes += part.Changes
	t.Applied += part.Applied
	t.Filtered += part.Filtered
	for reason, n := range part.Dead {
		t.Dead[reason] += n
	}
	if part.Changed.After(t.Changed) {
		t.Changed = part.Changed
	}
}

// Combine adds one shard's count to a total. Every copy of a copied table counts the same
// things, so for such a table Combine takes the larger number instead.
func (t *Table) Combine(total, part uint64) uint64 {
	if t.Copied {
		return max(total, part)
	}
	return total + part
}
