// Package view is the operator that keeps one row for each record of its first table.
//
// A change goes to its table, and then touches each row that it may alter: the row of its own key, or the
// rows that the index lists as having looked its key up. A touched row waits for settle. It is then
// made afresh from the tables, and given unless it is the same as the last. So a row never depends on the
// changes that led to it, and a burst of changes costs one row.
package view

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// root is the input number of a view's first table.
const root = 0

// View is the [operator.Operator] of one shard of a view. It is not safe for concurrent use.
type View struct {
	shard int
	cold  cold.Store
	// files says that the input has an end, and that only the rows at that end are wanted.
	files bool

	// The parts that new settings replace.
	join   *spec.Spec
	reader *record.Reader
	clock  *clock.Clock
	tables *lookup.Tables
	maker  *maker

	progress progress
	rows     *rows
	index    *index
	changed  changedKeys
	out      *emitter
}

// progress is what a snapshot has of a view, besides its parts.
type progress struct {
	// Newest is when the newest change so far was stored. During a load it is ahead of the log's time.
	Newest int64 `json:"newest"`
	// Dated is false from the start, and from a change of settings, until the next tick. The log's time may be long
	// past then, and joins that read the view may have been told that no row will be so early.
	Dated bool `json:"dated"`
	// RowLimit is how many bytes a row may have with its key, or zero for no limit.
	RowLimit int `json:"row_limit,omitempty"`
}

var (
	_ operator.Operator   = (*View)(nil)
	_ operator.RowLimiter = (*View)(nil)
)

// New returns the empty View of a shard.
func New(join *spec.Spec, shard int, store cold.Store, emit operator.Emit) (*View, error) {
	v := &View{shard: shard, cold: store, rows: newRows(store.Space("view.rows")), index: newIndex(store.Space("view.index"))}
	v.out = newEmitter(v, emit)
	if err := v.configure(join); err != nil {
		return nil, err
	}
	return v, nil
}

// configure makes the parts that depend on the settings. The tables have nothing in memory.
func (v *View) configure(join *spec.Spec) (err error) {
	if v.reader, err = record.NewReader(join); err != nil {
		return err
	}
	v.join, v.clock = join, clock.New(join, version.Newest)
	v.tables = lookup.New(lookup.Config{
		Join: join, Rules: version.Newest, Shard: v.shard, Clock: v.clock, Reader: v.reader, Codec: records.NewCodec(join, v.shard, v.reader),
		Cold: v.cold, OnChange: v.changed.note, OnClear: v.changed.noteClear,
	})
	v.maker = newMaker(join, v.reader, v.tables)
	return nil
}

// ReadFiles has the View hold every row until [View.End]. It must come before any input.
func (v *View) ReadFiles(now time.Time, stamped bool) {
	v.files, v.reader.Now = true, now
	v.clock.Use(clock.FromFiles(now, stamped))
}

// Reconfigure implements [operator.Operator]. After settle, each row that the new settings alter is given again.
func (v *View) Reconfigure(join *spec.Spec) error {
	if err := spec.CheckReconfigure(join, v.join); err != nil {
		return err
	}
	same := spec.SameRows(join, v.join)
	if err := v.rebuild(join); err != nil || same {
		return err
	}
	v.remakeAll()
	return nil
}

// rebuild replaces the parts that depend on the settings, and has the new parts take over the old parts' state.
func (v *View) rebuild(join *spec.Spec) error {
	was := *v
	if err := v.configure(join); err != nil {
		return err
	}
	v.reader.Now = was.reader.Now
	v.clock.TakeOver(was.clock)
	return v.tables.TakeOver(was.tables)
}

// LimitRows implements [operator.RowLimiter].
func (v *View) LimitRows(bytes int) (changed bool) {
	if changed = bytes != v.progress.RowLimit; changed {
		v.progress.RowLimit = bytes
		v.remakeAll()
	}
	return changed
}

func (v *View) remakeAll() {
	v.progress.Dated = false
	v.touchAll(&Change{Kind: Reconfigured})
}

// Raise implements [operator.Operator]. No earlier version had views.
func (v *View) Raise() error { return nil }

// HotSize implements [cold.Hot].
func (v *View) HotSize() int64 { return v.tables.HotSize() + v.rows.HotSize() + v.index.HotSize() }

// Spill implements [cold.Hot].
func (v *View) Spill() { cold.SpillLargest(v.tables, v.rows, v.index) }
