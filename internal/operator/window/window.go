// Package window is the operator that groups records by key and by a span of time.
//
// A record is settled as soon as it is added to the running values of a slice: a stretch of time in which every
// record is in the same windows. A key's slices are its group. When the clock reaches a window's end, the
// window's slices are merged, and the rowMaker makes a row of the result. A shape says where windows
// start and end, and what becomes of a late record: see [fixed] and [sessions].
package window

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/cold"
	"github.com/jetjoin/jetjoin/internal/operator/dedupe"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/operator/records"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Join is the [operator.Operator] of one shard of a join with windows. It is not safe for concurrent use.
type Join struct {
	join   *spec.Spec
	shard  int
	reader *record.Reader
	cold   cold.Store

	// The parts that a snapshot stores.
	clock  *clock.Clock
	leaps  *leaps
	folds  *folds
	groups *groups
	seen   *dedupe.Memory
	tables *lookup.Tables

	// The parts that decide.
	shape     shape
	scheduler *scheduler
	rows      *rowMaker
	out       *outcome
}

var _ operator.Operator = (*Join)(nil)

// New returns the empty Join of a shard.
func New(join *spec.Spec, shard int, store cold.Store, emit operator.Emit) (*Join, error) {
	j := new(Join)
	if err := j.build(join, shard, store, emit, foldsState{}); err != nil {
		return nil, err
	}
	return j, nil
}

// build gives the Join new and empty parts. before is the state of the folds that it has had so far.
func (j *Join) build(join *spec.Spec, shard int, store cold.Store, emit operator.Emit, before foldsState) error {
	reader, err := record.NewReader(join)
	if err != nil {
		return err
	}
	*j = Join{join: join, shard: shard, reader: reader, cold: store, clock: clock.New(join, version.Newest), seen: dedupe.New(join, store)}
	j.leaps, j.folds = newLeaps(join, j.clock), newFolds(reader.Window(), before)
	j.groups = newGroups(store, j.folds, join.Window.Updates > 0)
	hold := int64(spec.Longest(join.Window) + join.Idle)
	j.tables = lookup.New(lookup.Config{
		Join: join, Rules: version.Newest, Shard: shard, Clock: j.clock, Reader: reader, Codec: records.NewCodec(join, shard, reader),
		LongestDelay: 2 * hold, Cold: store,
	})
	j.out = newOutcome(j, emit)
	j.rows = &rowMaker{join: join, reader: reader, clock: j.clock, folds: j.folds, tables: j.tables, out: j.out}
	parts := shapeParts{
		clock: j.clock, groups: j.groups, folds: j.folds, rows: j.rows,
		timed: join.Timed(), hold: hold, keep: int64(join.Keep), limit: join.MaxWaiting,
	}
	if j.shape, err = newShape(join.Window, parts); err != nil {
		return err
	}
	j.scheduler = &scheduler{clock: j.clock, leaps: j.leaps, groups: j.groups, seen: j.seen, tables: j.tables, shape: j.shape, rows: j.rows, out: j.out, fit: j.fit}
	return nil
}

// ReadFiles gives the Join the clock for records that come from files: see [clock.FromFiles].
// It must come before any input.
func (j *Join) ReadFiles(now time.Time, stamped bool) {
	j.clock.Use(clock.FromFiles(now, stamped))
	j.reader.Now = now
}

// fit lets the state spill. No group may be in use.
func (j *Join) fit() { j.cold.Fit(j) }

func (j *Join) hotParts() []cold.Hot {
	return []cold.Hot{j.groups, j.seen, j.tables, &j.tables.Waiting}
}

// HotSize implements [cold.Hot].
func (j *Join) HotSize() int64 {
	return j.groups.HotSize() + j.seen.HotSize() + j.tables.HotSize() + j.tables.Waiting.HotSize()
}

// Spill implements [cold.Hot].
func (j *Join) Spill() { cold.SpillLargest(j.hotParts()...) }
