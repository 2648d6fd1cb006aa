package shardlog

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/version"
)

// A bundle is an entry that holds records together with how far their sender
// had read. One message is stored whole or not at all, so a sender that resumes
// from the last bundle's cursors copies each record exactly once.
//
// It is a Label as one line of JSON, then the items, which may be compressed.

// Label is what a bundle says besides its records.
type Label struct {
	// Version is the lowest version of the rules that may decide about the bundle. Zero is
	// written as the newest version.
	Version version.Number `json:"version"`
	// Shards is the number of shards that the sender hashes by, or zero if the join has never grown.
	// It must be the second field: see [IsBarrier].
	Shards int `json:"shards,omitempty"`
	// Time is how far the sender's input is complete: it serves as a tick.
	Time time.Time `json:"time,omitzero"`
	// Until, in a bundle of the kind Passed, is the log time up to which the shard waits for further such bundles.
	Until time.Time `json:"until,omitzero"`
	// Lag is how far the router keeps Time behind, to allow for records that others put in the log
	// while the router's time stood still. Only routers read it.
	Lag time.Duration `json:"lag,omitempty"`
	// End says that there will be no more input. The first version has it, and nothing writes it now.
	End     bool    `json:"end,omitempty"`
	Cursors Cursors `json:"cursors,omitempty"`
	// Base is set in a bundle that has only the cursors that changed since the bundle before it. It
	// is the sequence of the last bundle that has them all.
	Base uint64 `json:"base,omitempty"`
	// Filtered counts the records that the sender left out since its last bundle for
	// this shard.
	Filtered Counts `json:"filtered,omitempty"`
	// ClockLimits apply from before the first item until the next bundle of the router.
	ClockLimits ClockLimits `json:"clock_limits,omitempty"`
	// Cleared names the tables that lose all their entries before the first item, to be loaded again.
	Cleared []string `json:"cleared,omitempty"`
}

// Counts are numbers of records, by source.
type Counts map[string]uint64

// Cursors say how far a sender has read each of its inputs.
type Cursors map[string]Cursor

// AppendBundle appends the bundle of a label and of items made by AppendItem.
func AppendBundle(dst []byte, label Label, items []byte) ([]byte, error) {
	label.Version = cmp.Or(label.Version, version.Newest)
	line, err := json.Marshal(label)
	return appendItems(append(append(dst, line...), '\n'), label.Version, items), err
}

// ReadLabel returns a bundle's label and its items, still encoded and perhaps compressed.
func ReadLabel(bundle []byte) (label Label, items []byte, err error) {
	line, items, _ := bytes.Cut(bundle, []byte("\n"))
	err = json.Unmarshal(line, &label)
	if newer := version.Check("the bundle", label.Version); newer != nil {
		return label, nil, newer
	}
	if err != nil || label.Version < version.First {
		return label, nil, errMalformed
	}
	return label, items, nil
}

var errMalformed = errors.New("the message is on a subject of jetjoin's own, but not in its format")
