package match

import (
	"io"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/dedupe"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// snapshotHeader is the first frame of a snapshot, as JSON. The frames of each part follow it,
// in the order of the parts here. Version 1 has frames only for the waiting records.
type snapshotHeader struct {
	Version version.Number `json:"version"` // of the rules
	Spec    *spec.Spec     `json:"spec"`
	Shard   int            `json:"shard"`
	Clock   clock.State    `json:"clock"`
	records.WaitingHeader
	dedupe.MemoryHeader
	lookup.TablesHeader
}

func (h snapshotHeader) Format() version.Number { return h.Version }

func (h snapshotHeader) Valid() bool {
	return h.Version >= version.First && h.Spec != nil && len(h.Spec.Sources) > 0
}

// Snapshot implements [operator.Operator].
func (j *Join) Snapshot(w io.Writer) error {
	out := frames.NewWriter(w)
	header := snapshotHeader{j.rules, j.join, j.shard, j.clock.State, j.waiting.Header(), j.seen.Header(), j.tables.Header()}
	if err := out.WriteJSON(header); err != nil {
		return err
	}
	for _, save := range []func(*frames.Writer) error{j.waiting.Save, j.seen.Save, j.tables.Save} {
		if err := save(out); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Restore returns the Join that wrote a snapshot, with the settings and rules that it had then.
// store must be the cold part as it was then.
func Restore(r io.Reader, store cold.Store, emit operator.Emit) (*Join, error) {
	in := frames.NewReader(r)
	header, err := operator.ReadHeader[snapshotHeader](in)
	if err != nil {
		return nil, err
	}
	j, err := NewAt(header.Version, header.Spec, header.Shard, store, emit)
	if err != nil {
		return nil, err
	}
	j.clock.Restore(header.Clock)
	if err := j.waiting.Restore(header.WaitingHeader, in); err != nil {
		return nil, err
	}
	if err := j.seen.Restore(header.MemoryHeader, in); err != nil {
		return nil, err
	}
	if err := j.tables.Restore(header.TablesHeader, in); err != nil {
		return nil, err
	}
	return j, nil
}

// Reconfigure implements [operator.Operator].
func (j *Join) Reconfigure(join *spec.Spec) error {
	if err := spec.CheckReconfigure(join, j.join); err != nil {
		return err
	}
	return j.rebuild(j.rules, join, j.shard)
}

// Raise implements [operator.Operator]. The records' computed fields are then as a restore would find them.
func (j *Join) Raise() error {
	if j.rules == version.Newest {
		return nil
	}
	return j.rebuild(version.Newest, j.join, j.shard)
}

// rebuild replaces every part of the Join by one with the given rules, settings and shard, which takes over the old part's state.
func (j *Join) rebuild(rules version.Number, join *spec.Spec, shard int) error {
	next, err := NewAt(rules, join, shard, j.store, j.out.emit)
	if err != nil {
		return err
	}
	next.reader.Now = j.reader.Now
	next.clock.TakeOver(j.clock)
	next.seen.TakeOver(j.seen)
	if err := next.waiting.TakeOver(j.waiting); err != nil {
		return err
	}
	next.late.takeOver(j.late)
	if err := next.tables.TakeOver(j.tables); err != nil {
		return err
	}
	next.changePicks(j.settings)
	*j = *next
	return nil
}
