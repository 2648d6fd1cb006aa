// Package status reads and prints the committed state of a join; package health judges it. Reading
// needs no worker, and
// its counts add up exactly across crashes because they come from the marks.
package status

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

// Report is a join at one moment. Its JSON form is what scripts read.
type Report struct {
	Join string    `json:"join"`
	Time time.Time `json:"time"` // by the server's clock
	// Health and Problems are set by package health, from the rest of the report.
	Health   Health    `json:"health"`
	Problems []Problem `json:"problems"`
	// Phase is set while the join does something that must end before it runs as usual.
	Phase *Phase `json:"phase,omitempty"`
	// File is the [spec.Fingerprint] of the settings in force.
	File string `json:"file"`
	// Workers are the IDs of the living members, stand-by ones included.
	Workers []string `json:"workers"`
	// Members are the same workers in more detail. Departures are the last workers to have gone.
	Members    []Member    `json:"members"`
	Departures []Departure `json:"departures,omitempty"`
	Router     *Router     `json:"router,omitempty"`
	Forwarder  *Forwarder  `json:"forwarder,omitempty"`
	// DeadForwarder is that of output.dead.
	DeadForwarder *Forwarder `json:"dead_forwarder,omitempty"`
	// Growth is the last raising of the number of shards, if there has been one.
	Growth *Growth `json:"growth,omitempty"`
	// Blocked says why rows or bundles cannot be stored, which is mostly for want of room.
	Blocked string `json:"blocked,omitempty"`
	// EventTime is the clock of the shard that is furthest behind, of those with waiting records.
	EventTime
	// Totals add up the shards.
	Totals
	// TotalBacklog is all that the join has yet to work through: the backlogs of the shards, the
	// router and the forwarder.
	TotalBacklog uint64 `json:"total_backlog"`
	// DeadLetters counts those of the sources, of the tables and of whole rows.
	DeadLetters uint64  `json:"dead_letters"`
	Shards      []Shard `json:"shards"`

	// Settings are the settings in force, which diagnoses go by in place of the reader's own file.
	Settings *spec.Spec `json:"-"`
	Trimming Trimming   `json:"-"`
	// OutputFull says that the join is blocked because its output stream has reached max_bytes.
	OutputFull bool `json:"-"`
	// ownFile is the fingerprint of the reader's own file, if that has other settings.
	ownFile string
	// unapplied says that the file in force has stream settings that have not been applied to the
	// streams.
	unapplied bool
}

// Totals are the counts of one shard, or of all.
type Totals struct {
	// Backlog is the messages in the log that are unread. Waiting records have been read, so they do not count.
	Backlog uint64   `json:"backlog"`
	Waiting uint64   `json:"waiting"`
	Windows *Windows `json:"windows,omitempty"`
	// HeldBytes is what counts against max_waiting.
	HeldBytes int64  `json:"held_bytes"`
	Rows      uint64 `json:"rows"`
	// RowsFiltered were left out by the join's where.
	RowsFiltered uint64 `json:"rows_filtered"`
	// DeadRows counts the dead letters that stand for a whole row. Its records count as joined.
	DeadRows   map[record.Reason]uint64 `json:"dead_rows"`
	AckedEarly uint64                   `json:"acked_early"`
	// Forgotten counts the records that dedupe has forgotten early, for max_waiting.
	Forgotten uint64   `json:"forgotten"`
	Sources   []Source `json:"sources"`
	Tables    []Table  `json:"tables"`
	// View is nil unless the join is a view.
	View *View `json:"view,omitempty"`
	// Waits counts rows by [mark.WaitBounds], and WaitSeconds adds their waits up.
	Waits       [len(mark.WaitBounds) + 1]uint64 `json:"-"`
	WaitSeconds float64                          `json:"-"`
}

// Shard is one shard.
type Shard struct {
	Shard int    `json:"shard"`
	Owner string `json:"owner"` // empty for none
	// OwnedSince is when the owner took it.
	OwnedSince time.Time `json:"owned_since,omitzero"`
	// File is the fingerprint of the settings that it decides by, if its mark says.
	File string `json:"file,omitempty"`
	// Growing says that its backlog keeps growing.
	Growing bool `json:"growing,omitempty"`
	// Moving says that it has no owner because a worker is about to take it.
	Moving bool `json:"moving,omitempty"`
	// Stopped says why the shard waits for worker resume, if it does.
	Stopped string `json:"stopped,omitempty"`
	// Trouble says why workers keep failing at it, or cannot read it.
	Trouble string `json:"trouble,omitempty"`
	// Full says that its log has no room, or next to none.
	Full bool `json:"full"`
	// tight says that its log may have no room for a bundle.
	tight bool
	// MaxBytes is the limit of its log.
	MaxBytes int64 `json:"-"`
	// Takeovers counts the times that an owner has started on it.
	Takeovers uint64 `json:"takeovers"`
	// OldestSeconds is the age of the oldest record that it holds.
	OldestSeconds float64 `json:"oldest_seconds"`
	EventTime
	Totals

	// Mark is the shard's latest mark, or a blank one if it has none that can be read.
	Mark *mark.Mark `json:"-"`
	// Created is when the shard's log was made, and Appended when the log last got an entry.
	Created  time.Time `json:"-"`
	Appended time.Time `json:"-"`
}

// Unknown names the records that were published to no source of the join. It is
// listed only when there are any.
const Unknown = "(unknown)"

// Source says what became of a source's records: In is the sum of Waiting,
// Joined, Dropped, Filtered, Repeated, Lost and Dead.
type Source struct {
	Name    string `json:"name"`
	In      uint64 `json:"in"`
	Waiting uint64 `json:"waiting"`
	Joined  uint64 `json:"joined"`
	Dropped uint64 `json:"dropped"`
	// Filtered records were left out by the router or by where, and Repeated ones by dedupe.
	Filtered uint64 `json:"filtered"`
	Repeated uint64 `json:"repeated"`
	Lost     uint64 `json:"lost"`
	// Dead counts the records that became dead letters, and has every reason.
	Dead map[record.Reason]uint64 `json:"dead"`
	// DeadRows are those of [Totals.DeadRows] that are stored under the source's name.
	DeadRows [len(mark.Reasons)]uint64 `json:"-"`
	// Evicted records joined and then overflowed. They count as dead, not joined.
	Evicted uint64 `json:"evicted"`
	// Absent counts the rows that were made without it.
	Absent uint64 `json:"absent"`
	// TooLate records arrived after a partner had stopped waiting. They have a fate above as well.
	TooLate uint64 `json:"too_late"`
	// Passed records were hashed by an earlier number of shards, and passed on to their own shard.
	Passed uint64 `json:"passed"`
	// Recent is set only for the whole join.
	Recent Recent `json:"recent,omitzero"`
}

func (t *Totals) count(join *spec.Spec, shards ...mark.Counts) {
	t.Sources, t.DeadRows = []Source{}, map[record.Reason]uint64{}
	for i, name := range append(join.SourceNames(), Unknown) {
		source := Source{Name: name, Dead: map[record.Reason]uint64{}}
		for _, counts := range shards {
			source.add(&counts.Sources[i])
		}
		if name != Unknown || source.In > 0 {
			t.Sources = append(t.Sources, source)
		}
		t.Waiting += source.Waiting
		for reason, n := range source.DeadRows {
			t.DeadRows[mark.Reasons[reason]] += n
		}
	}
	for _, counts := range shards {
		t.Rows += counts.StoredRows()
		t.RowsFiltered += counts.RowsFiltered
		t.AckedEarly += counts.AckedEarly
		t.WaitSeconds += counts.WaitSeconds
		for bucket, n := range counts.Waits {
			t.Waits[bucket] += n
		}
	}
}

func (s *Source) add(c *mark.SourceCounts) {
	s.In += c.In
	s.Waiting += c.Waiting()
	s.Joined += c.Joined - c.Evicted
	s.Dropped += c.Dropped
	s.Filtered += c.Filtered
	s.Repeated += c.Repeated
	s.Lost += c.Lost
	s.Evicted += c.Evicted
	s.Absent += c.Absent
	s.TooLate += c.TooLate
	s.Passed += c.Passed
	for reason, letters := range c.Letters() {
		s.Dead[mark.Reasons[reason]] += c.Dead[reason]
		s.DeadRows[reason] += letters - c.Dead[reason]
	}
}
