package mark

import (
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Reasons gives the order of [SourceCounts.Dead]. It is stored: only append.
var Reasons = [...]record.Reason{
	record.TimedOut, record.Duplicate, record.Late, record.NoKey, record.Invalid, record.WrongShard, record.Overflow, record.TooLarge,
	record.NotFound,
}

// WaitBounds are the upper bounds of [Counts.Waits]. They are stored: do not change them.
var WaitBounds = [...]time.Duration{
	time.Millisecond, 10 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond,
	250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2500 * time.Millisecond,
	5 * time.Second, 10 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute,
	15 * time.Minute, 30 * time.Minute, time.Hour, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour,
}

// Counts are a shard's totals since the join was created. They are committed
// with the rows they count, so they are exact across crashes.
type Counts struct {
	// Rows includes the rows that were too large to store.
	Rows uint64 `json:"rows,omitempty"`
	// Removals say that a row of a view is gone.
	Removals uint64 `json:"removals,omitempty"`
	// RowsFiltered were left out by the join's where. Their records count as joined.
	RowsFiltered uint64 `json:"rows_filtered,omitempty"`
	// Sources has the join's sources in order, then one for all unknown names.
	Sources []SourceCounts `json:"sources"`
	// Tables has the changes of the join's tables. A change that is applied counts as Joined.
	Tables []SourceCounts `json:"tables,omitempty"`
	// Waits is a histogram of how long complete rows waited for their last partner. A row counts
	// under the first of WaitBounds that its wait was within. The last element counts the longer
	// waits.
	Waits       [len(WaitBounds) + 1]uint64 `json:"waits,omitzero"`
	WaitSeconds float64                     `json:"wait_seconds,omitempty"`
	// AckedEarly counts messages acked while a record in them was waiting.
	AckedEarly uint64 `json:"acked_early,omitempty"`
}

// SourceCounts says what became of one source's records.
type SourceCounts struct {
	In      uint64               `json:"in,omitempty"`
	Joined  uint64               `json:"joined,omitempty"`
	Dropped uint64               `json:"dropped,omitempty"`
	Dead    [len(Reasons)]uint64 `json:"dead,omitzero"`
	// Filtered records were left out by the router or by where, and Repeated ones by
	// dedupe. In includes them.
	Filtered uint64 `json:"filtered,omitempty"`
	Repeated uint64 `json:"repeated,omitempty"`
	// Copies are changes to a copied table that another shard counts. In includes them.
	Copies uint64 `json:"copies,omitempty"`
	// Evicted records joined and then overflowed, so they are counted twice above.
	Evicted uint64 `json:"evicted,omitempty"`
	// Lost records were waiting when outside damage destroyed them.
	Lost uint64 `json:"lost,omitempty"`
	// OversizeRows became too_large dead letters under this source. They are
	// rows, not records: their records count as joined.
	OversizeRows uint64 `json:"oversize_rows,omitempty"`
	// DeadRows are like OversizeRows for the other reasons, and are not among [Counts.Rows].
	DeadRows [len(Reasons)]uint64 `json:"dead_rows,omitzero"`
	// Absent counts the rows that were made without this source.
	Absent uint64 `json:"absent,omitempty"`
	// TooLate records arrived after a partner had stopped waiting. They have a fate above as well.
	TooLate uint64 `json:"too_late,omitempty"`
	// Passed records were hashed by an earlier number of shards, and passed on to a shard that needs them.
	// In leaves out those that this shard did not need too.
	Passed uint64 `json:"passed,omitempty"`
	// Moved is how many waiting records the shard has inherited, less those that it has left to its children.
	Moved int64 `json:"moved,omitempty"`
}

// NewCounts returns the zero counts of a join.
func NewCounts(join *spec.Spec) Counts {
	counts := Counts{Sources: make([]SourceCounts, len(join.Sources)+1)}
	for range join.Tables {
		counts.Tables = append(counts.Tables, SourceCounts{})
	}
	return counts
}

// Source returns the counts of an input, given its place among the join's sources and then
// its tables. A negative place stands for all unknown names.
func (c *Counts) Source(source int) *SourceCounts {
	switch unknown := len(c.Sources) - 1; {
	case source < 0:
		return &c.Sources[unknown]
	case source >= unknown:
		return &c.Tables[source-unknown]
	}
	return &c.Sources[source]
}

// Filter counts the records that the router has left out.
func (c *Counts) Filter(join *spec.Spec, filtered shardlog.Counts) {
	for name, n := range filtered {
		source := c.Source(spec.InputIndex(join, name))
		source.In, source.Filtered = source.In+n, source.Filtered+n
	}
}

// Waiting is how many of the source's records have no fate yet.
func (s *SourceCounts) Waiting() uint64 {
	waiting := s.In + uint64(s.Moved) + s.Evicted - s.Joined - s.Dropped - s.Filtered - s.Repeated - s.Copies - s.Lost
	for _, dead := range s.Dead {
		waiting -= dead
	}
	return waiting
}

// Letters counts the dead letters stored under the source, in the order of Reasons.
func (s *SourceCounts) Letters() [len(Reasons)]uint64 {
	letters := s.Dead
	for reason, n := range s.DeadRows {
		letters[reason] += n
	}
	letters[slices.Index(Reasons[:], record.TooLarge)] += s.OversizeRows
	return letters
}

// RowLetters counts the dead letters that stand for a whole row.
func (s *SourceCounts) RowLetters() uint64 {
	letters := s.OversizeRows
	for _, n := range s.DeadRows {
		letters += n
	}
	return letters
}

// GivenRows counts the rows that the shard has put in the output stream.
func (c *Counts) GivenRows() uint64 {
	rows := c.Rows
	for input := range c.inputs {
		rows -= input.OversizeRows
	}
	return rows
}

// StoredRows is [Counts.GivenRows] with the removals, which are numbered, forwarded and read as rows are.
func (c *Counts) StoredRows() uint64 { return c.GivenRows() + c.Removals }

// StoredLetters counts the dead letters that the shard has put in the output stream.
func (c *Counts) StoredLetters() (letters uint64) {
	for input := range c.inputs {
		for _, n := range input.Letters() {
			letters += n
		}
	}
	return letters
}

// inputs yields the counts of each source and table.
func (c *Counts) inputs(yield func(*SourceCounts) bool) {
	for _, inputs := range [][]SourceCounts{c.Sources, c.Tables} {
		for i := range inputs {
			if !yield(&inputs[i]) {
				return
			}
		}
	}
}
