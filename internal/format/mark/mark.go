// Package mark is the format of a shard's commit mark. A mark is a message that is stored with
// or just after rows and dead letters, and says how far into the shard's log they reach.
package mark

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// ErrUnreadable is returned for a mark that is corrupt.
var ErrUnreadable = errors.New("the mark cannot be read")

// Mark is the committed state of a shard. Its own fields are what the next owner recovers
// the shard by. What the shard reports of itself is in [Statistics].
type Mark struct {
	// Version is the version of the rules that decided between Snapshot and Position.
	// No entry up to Position has a higher version.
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
	// GapsAcceptedUpTo is the sequence up to which entries may be missing from the log,
	// because worker resume has reported them as lost.
	GapsAcceptedUpTo uint64 `json:"forgiven,omitempty"`
	// Routed is the router's progress as of Position, in case the log no longer has it.
	Routed shardlog.Cursors `json:"routed,omitempty"`
	// Reloads asks the router to load some tables again. For each table's name it has the
	// number that the new load is to have in the table's cursor.
	Reloads map[string]uint32 `json:"reloads,omitempty"`

	Division
	Statistics
}

// Blank returns the mark of a shard that has read nothing.
func Blank(join *spec.Spec) *Mark {
	return &Mark{Version: version.Newest, Statistics: Statistics{Counts: NewCounts(join)}}
}

// Position is how far a shard has come in its log. An outcome is one decision, such as a row or a
// dead letter, and an entry of the log may lead to many outcomes.
type Position struct {
	// Seq is the last entry whose outcomes are all committed. Done is how many of the next entry's
	// outcomes are committed, since one entry can yield more than a batch holds.
	Seq  uint64 `json:"seq"`
	Done uint64 `json:"done,omitempty"`
	// Stamp is the latest stamp on any entry up to Seq.
	Stamp time.Time `json:"stamp,omitzero"`
	Hash  Hash      `json:"hash,string"`
	// Passed is zero unless the shard is a child in a join without from.
	Passed Passed `json:"passed,omitzero"`
}

// Reached reports whether p is at or past goal.
func (p Position) Reached(goal Position) bool {
	return p.Seq > goal.Seq || p.Seq == goal.Seq && p.Done >= goal.Done
}

// LastBegun returns the last entry of which any outcome is done.
func (p Position) LastBegun() uint64 { return p.Seq + min(p.Done, 1) }

// Snapshot names a stored snapshot, and the last entry that it includes.
type Snapshot struct {
	Name string `json:"name"`
	Seq  uint64 `json:"seq"`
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
