// Package mark is the format of a shard's commit mark: the message, stored in
// one atomic batch with rows and dead letters, that says how far they reach.
package mark

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// ErrUnreadable is returned for a mark that is corrupt.
var ErrUnreadable = errors.New("the mark cannot be read")

// Mark is the committed state of a shard.
type Mark struct {
	// Version is that of the rules that decided up to here, since the snapshot. No
	// entry up to here has a higher one.
	Version version.Number `json:"version"`

	// Epoch counts the shard's owners, Owner is drawn at random by each, and
	// Commit counts that owner's marks.
	Epoch  uint64 `json:"epoch"`
	Owner  string `json:"owner"`
	Commit uint64 `json:"commit"`

	Position
	Torn Torn `json:"torn,omitzero"`
	// Snapshot is where a replay up to Position starts.
	Snapshot Snapshot `json:"snapshot,omitzero"`
	// Forgiven is the sequence up to which holes in the log were accepted by
	// worker resume.
	Forgiven uint64 `json:"forgiven,omitempty"`
	// Routed is the router's progress as of Position, for when the log has lost it.
	Routed shardlog.Cursors `json:"routed,omitempty"`
	// Reloads asks the router for a load of some tables, by its number in their cursors.
	Reloads map[string]uint32 `json:"reloads,omitempty"`

	Counts Counts `json:"counts"`
	// Held, HeldBytes, Oldest and Clock are the core's join.Stats.
	Held      int       `json:"held,omitempty"`
	HeldBytes int64     `json:"held_bytes,omitempty"`
	Oldest    time.Time `json:"oldest,omitzero"`
	Clock     time.Time `json:"clock,omitzero"`
	// Tables are in the join's order.
	Tables []operator.TableStats `json:"tables,omitempty"`
	// Forgotten counts the records that dedupe had to forget early, for max_waiting.
	Forgotten uint64 `json:"forgotten,omitempty"`
	// Due is the log time before which no tick can decide anything. It is zero if
	// nothing is held, and in marks of version 1.
	Due time.Time `json:"due,omitzero"`
	// Progress is a log time that no later row of the shard is due before. It is zero
	// in marks of version 1.
	Progress time.Time `json:"progress,omitzero"`

	// Frontier is for the joins that read this one. It is zero without event time.
	Frontier row.Frontier `json:"frontier,omitzero"`
	// Slowest is the source that holds Clock back, if one does.
	Slowest Slowest `json:"slowest,omitzero"`

	// File is the [spec.Fingerprint] of the settings that the core decides by.
	File   string `json:"file,omitempty"`
	Recent Recent `json:"recent,omitzero"`
}

// Slowest is a stored [operator.Slowest].
type Slowest struct {
	Source string    `json:"source"`
	Until  time.Time `json:"until"`
}

// Blank returns the mark of a shard that has read nothing.
func Blank(join *spec.Spec) *Mark { return &Mark{Version: version.Newest, Counts: NewCounts(join)} }

// Position is a place among the outcomes of a log.
type Position struct {
	// Seq is the last entry whose outcomes are all done, and Done how many of
	// the next entry's are: one entry can yield more than a batch holds.
	Seq  uint64 `json:"seq"`
	Done uint64 `json:"done,omitempty"`
	// Stamp is the latest stamp on any entry up to Seq.
	Stamp time.Time `json:"stamp,omitzero"`
	Hash  Hash      `json:"hash,string"`
}

// Reached reports whether p is at or past goal.
func (p Position) Reached(goal Position) bool {
	return p.Seq > goal.Seq || p.Seq == goal.Seq && p.Done >= goal.Done
}

// Snapshot names a stored snapshot, and the last entry that it includes.
type Snapshot struct {
	Name string `json:"name"`
	Seq  uint64 `json:"seq"`
}

// Describe sets what the mark says of the core's state.
func (m *Mark) Describe(core operator.Operator) {
	stats := core.Stats()
	m.Held, m.HeldBytes, m.Oldest, m.Clock = stats.Held, stats.Bytes, stats.Oldest, stats.Clock
	m.Tables, m.Forgotten = stats.Tables, stats.Forgotten
	due, _ := core.NextTick()
	m.Due, m.Progress, m.Slowest = due.UTC(), stats.LogTime, Slowest(stats.Slowest)
	m.Frontier.Earliest, m.Frontier.Until = stats.Frontier.Earliest, stats.Frontier.Until
}

// Size is about how large a snapshot of the shard would be.
func (m *Mark) Size() int64 {
	size := m.HeldBytes
	for _, t := range m.Tables {
		size += t.Bytes
	}
	return size
}

// Clone returns a copy that later changes to m leave alone. Routed, Reloads and
// Recent are shared: they are replaced, never changed.
func (m *Mark) Clone() *Mark {
	clone := *m
	clone.Counts.Sources = slices.Clone(m.Counts.Sources)
	clone.Counts.Tables = slices.Clone(m.Counts.Tables)
	return &clone
}

// Encode returns the stored form of m: one line of JSON.
func (m *Mark) Encode() ([]byte, error) { return json.Marshal(m) }

// Decode reads the stored form of a mark. It fails with [ErrUnreadable] or a
// [*version.NewerError].
func Decode(data []byte) (*Mark, error) {
	var m Mark
	err := json.Unmarshal(data, &m)
	if newer := version.Check("the mark", m.Version); newer != nil {
		return nil, newer
	}
	if err != nil || m.Version < version.First {
		return nil, fmt.Errorf("%w: it is not in jetjoin's format", ErrUnreadable)
	}
	return &m, nil
}
