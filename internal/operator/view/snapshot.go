package view

import (
	"io"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/frames"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// snapshotHeader is the first frame of a snapshot, as JSON. The frames of the tables follow it. Then each hot row
// has a frame with its key, after its length, and its value. Then each hot pair of the index has a frame
// with the lookup, after its length, and the row's key.
type snapshotHeader struct {
	Version  version.Number `json:"version"`
	Spec     *spec.Spec     `json:"spec"`
	Shard    int            `json:"shard"`
	Clock    clock.State    `json:"clock"`
	Progress progress       `json:"progress"`
	Counts   rowCounts      `json:"counts"`
	HotRows  int            `json:"hot_rows"`
	HotPairs int            `json:"hot_pairs"`
	lookup.TablesHeader
}

func (h snapshotHeader) Format() version.Number { return h.Version }

func (h snapshotHeader) Valid() bool {
	return h.Spec != nil && spec.FormOf(h.Spec) == spec.FormView
}

// Snapshot implements [operator.Operator].
func (v *View) Snapshot(w io.Writer) error {
	out := frames.NewWriter(w)
	header := snapshotHeader{version.Newest, v.join, v.shard, v.clock.State, v.progress, v.rows.counts, len(v.rows.hot), v.index.HotLen(), v.tables.Header()}
	if err := out.WriteJSON(header); err != nil {
		return err
	}
	if err := v.tables.Save(out); err != nil {
		return err
	}
	var body []byte
	for key, r := range v.rows.hot {
		body = r.appendValue(records.AppendSized(body[:0], []byte(key)))
		if err := out.Write(body); err != nil {
			return err
		}
	}
	for asked, e := range v.index.Hot {
		body = append(records.AppendSized(body[:0], asked), e.Sub...)
		if err := out.Write(body); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Restore returns the View that wrote a snapshot, with the settings that it had then. store must be the
// cold part as it was then.
func Restore(r io.Reader, store cold.Store, emit operator.Emit) (*View, error) {
	in := frames.NewReader(r)
	header, err := operator.ReadHeader[snapshotHeader](in)
	if err != nil {
		return nil, err
	}
	v, err := New(header.Spec, header.Shard, store, emit)
	if err != nil {
		return nil, err
	}
	v.clock.Restore(header.Clock)
	v.progress, v.rows.counts, v.reader.Now = header.Progress, header.Counts, clock.Time(header.Clock.Log)
	if err := v.tables.Restore(header.TablesHeader, in); err != nil {
		return nil, err
	}
	if err := in.Each("row", header.HotRows, cold.Fitting(store, v.rows, v.rows.restore)); err != nil {
		return nil, err
	}
	if err := in.Each("lookup", header.HotPairs, cold.Fitting(store, v.index, v.index.restore)); err != nil {
		return nil, err
	}
	return v, nil
}

func (rs *rows) restore(body []byte) error {
	d := decoder{rest: body}
	r := d.row(d.sized())
	if d.malformed {
		return frames.ErrMalformed
	}
	rs.load(r)
	return nil
}

func (x *index) restore(body []byte) error {
	d := decoder{rest: body}
	asked := d.sized()
	if d.malformed {
		return frames.ErrMalformed
	}
	x.Put(asked, d.rest, nil)
	return nil
}
