package window

import (
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/dedupe"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// snapshotHeader is the first frame of a snapshot, as JSON. The frames of the hot groups follow it,
// and then those of dedupe and of the tables.
type snapshotHeader struct {
	Version version.Number `json:"version"`
	Spec    *spec.Spec     `json:"spec"`
	Shard   int            `json:"shard"`
	Clock   clock.State    `json:"clock"`
	Leaps   []sourceTimes  `json:"leaps"`
	Folds   foldsState     `json:"folds"`
	Groups  groupsState    `json:"groups"`
	Hot     int            `json:"hot"`
	dedupe.MemoryHeader
	lookup.TablesHeader
}

func (h snapshotHeader) Format() version.Number { return h.Version }

func (h snapshotHeader) Valid() bool {
	return h.Spec != nil && spec.FormOf(h.Spec) == spec.FormWindow && len(h.Leaps) == len(h.Spec.Sources)
}

// fullFrame is the size of each of a group's frames but the last, which is shorter.
const fullFrame = 1 << 20

// Snapshot implements [operator.Operator].
func (j *Join) Snapshot(w io.Writer) error {
	out := frames.NewWriter(w)
	err := out.WriteJSON(snapshotHeader{
		version.Newest, j.join, j.shard, j.clock.State, j.leaps.sources, j.folds.foldsState, j.groups.groupsState,
		j.groups.dormant.len() + len(j.groups.hot), j.seen.Header(), j.tables.Header(),
	})
	for _, save := range []func(*frames.Writer) error{j.groups.save, j.seen.Save, j.tables.Save} {
		if err == nil {
			err = save(out)
		}
	}
	return errors.Join(err, out.Flush())
}

func (s *groups) save(w *frames.Writer) error {
	for _, stored := range s.dormant.all() {
		if err := saveGroup(w, stored); err != nil {
			return err
		}
	}
	var stored []byte
	for _, g := range slices.SortedFunc(maps.Values(s.hot), byNumber) {
		stored = g.appendTo(stored[:0], s.folds)
		if err := saveGroup(w, stored); err != nil {
			return err
		}
	}
	return nil
}

func saveGroup(w *frames.Writer, stored []byte) (err error) {
	for from := 0; from <= len(stored) && err == nil; from += fullFrame {
		err = w.Write(stored[from:min(from+fullFrame, len(stored))])
	}
	return err
}

func (s *groups) restore(count int, r *frames.Reader) error {
	var stored []byte
	return r.Each("key", count, cold.Fitting(s.store, s, func(body []byte) (err error) {
		for stored = append(stored[:0], body...); len(body) == fullFrame; stored = append(stored, body...) {
			if body, err = r.Next(); err != nil {
				return err
			}
		}
		g := readGroup(stored, s.folds)
		if g == nil {
			return frames.ErrMalformed
		}
		s.put(s.adopt(g))
		return nil
	}))
}

// Restore returns the Join that wrote a snapshot, with the settings that it had then.
// store must be the cold part as it was then.
func Restore(r io.Reader, store cold.Store, emit operator.Emit) (*Join, error) {
	in := frames.NewReader(r)
	header, err := operator.ReadHeader[snapshotHeader](in)
	if err != nil {
		return nil, err
	}
	j := new(Join)
	if err := j.build(header.Spec, header.Shard, store, emit, header.Folds); err != nil {
		return nil, err
	}
	j.clock.Restore(header.Clock)
	j.leaps.sources, j.folds.Settings, j.groups.groupsState = header.Leaps, header.Folds.Settings, header.Groups
	if err := j.groups.restore(header.Hot, in); err != nil {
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

// Reconfigure implements [operator.Operator]. A running value that both settings have goes on. One that is
// new is unknown in each window that has records of its source already, and whatever is computed from it is null.
func (j *Join) Reconfigure(join *spec.Spec) error {
	if err := spec.CheckReconfigure(join, j.join); err != nil {
		return err
	}
	return j.rebuild(join, j.shard)
}

// rebuild replaces every part of the Join by one with the given settings and shard, which takes over the old part's state.
func (j *Join) rebuild(join *spec.Spec, shard int) error {
	was := *j
	if err := j.build(join, shard, was.cold, was.out.emit, was.folds.foldsState); err != nil {
		return err
	}
	j.reader.Now, j.leaps.sources, j.groups.groupsState = was.reader.Now, was.leaps.sources, was.groups.groupsState
	j.clock.TakeOver(was.clock)
	j.seen.TakeOver(was.seen)
	var stored []byte
	for g := range was.groups.inMemory {
		stored = g.appendTo(stored[:0], was.folds)
		j.groups.put(j.groups.adopt(readGroup(stored, j.folds)))
		g.slices = nil // so that the two never hold everything twice
	}
	return j.tables.TakeOver(was.tables)
}

// Raise implements [operator.Operator]. Windows have had no earlier rules.
func (j *Join) Raise() error { return nil }
