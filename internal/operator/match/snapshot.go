package match

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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
	header, err := readHeader(in)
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

// readHeader refuses a setting that it does not know: joining without that setting would give
// wrong rows, silently.
func readHeader(in *frames.Reader) (header snapshotHeader, _ error) {
	body, err := in.Next()
	if err != nil {
		return header, err
	}
	err = json.Unmarshal(body, &header)
	switch {
	case header.Version > version.Newest:
		return header, fmt.Errorf("%w (format %d; this one reads up to %d)", operator.ErrNewerSnapshot, header.Version, version.Newest)
	case err != nil || header.Version < version.First || header.Spec == nil || len(header.Spec.Sources) == 0:
		return header, errors.New("the snapshot has no valid header")
	}
	strict := json.NewDecoder(bytes.NewReader(body))
	strict.DisallowUnknownFields()
	if err := strict.Decode(new(snapshotHeader)); err != nil {
		return header, fmt.Errorf("%w (%w)", operator.ErrNewerSnapshot, err)
	}
	return header, nil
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
