// Package match is the operator that joins records by key.
//
// A record enters through a [Join], which reads it and leaves out repeats. A matcher then finds
// its partners or has it wait, and the scheduler tells the matcher when a wait is over. Each match
// goes to the rowMaker, which looks it up in the tables. The emitter reports every outcome.
package match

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

// Join is the [operator.Operator] that joins the records of one shard. It is not safe for concurrent use.
type Join struct {
	*settings
	reader *record.Reader
	codec  *records.Codec
	// store is the cold part. cold is the same, except that a replay of an earlier version has none.
	store, cold cold.Store

	// The parts that a snapshot stores.
	clock   *clock.Clock
	waiting *records.Waiting
	seen    *dedupe.Memory
	tables  *lookup.Tables

	// The parts that decide.
	matcher   matcher
	scheduler *scheduler
	late      *lateRecords
	fates     *fates
	rows      *rowMaker
	budget    *budget
	overflow  *overflow
	out       *emitter
}

var _ operator.Operator = (*Join)(nil)

// New returns the empty Join of a shard, which decides by the newest rules and keeps all its state in memory.
func New(join *spec.Spec, shard int, emit operator.Emit) (*Join, error) {
	return NewAt(version.Newest, join, shard, cold.None, emit)
}

// NewAt is [New] with a cold part, and with the rules of a given version, to replay what that version has stored.
func NewAt(rules version.Number, join *spec.Spec, shard int, store cold.Store, emit operator.Emit) (*Join, error) {
	reader, err := record.NewReader(join)
	if err != nil {
		return nil, err
	}
	reader.Replay(rules)
	mode := modeOf(join)
	s := newSettings(join, rules, shard, mode.traits)
	j := &Join{settings: s, store: store, cold: store, reader: reader, codec: records.NewCodec(join, shard, reader), clock: clock.New(join, rules)}
	if s.byV2() {
		j.cold = cold.None
	}
	j.waiting, j.seen = records.NewWaiting(j.codec, s.dueLast, j.cold), dedupe.New(join, j.cold)
	j.tables = lookup.New(lookup.Config{
		Join: join, Rules: rules, Shard: shard, Clock: j.clock, Reader: reader, Codec: j.codec, LongestDelay: s.longestDelay, Cold: j.cold,
	})

	j.out = newEmitter(emit, outcome{settings: s, reader: reader, codec: j.codec, clock: j.clock, waiting: j.waiting, tables: j.tables})
	j.budget = &budget{settings: s, limit: s.waitingLimit(), clock: j.clock, waiting: j.waiting, rows: &j.tables.Waiting, seen: j.seen}
	j.rows = &rowMaker{
		plain:  len(join.Tables) == 0 && len(join.Compute) == 0 && join.Where == "",
		reader: reader, codec: j.codec, clock: j.clock, tables: j.tables, budget: j.budget, out: j.out,
	}
	j.fates = &fates{settings: s, clock: j.clock, waiting: j.waiting, rows: j.rows, out: j.out}
	j.late = &lateRecords{settings: s, clock: j.clock, waiting: j.waiting, fates: j.fates}
	j.overflow = &overflow{s, j.waiting, j.fates}
	j.matcher = mode.newMatcher(matcherParts{s, j.clock, j.waiting, j.late, j.overflow, j.fates, j.rows, j.out})
	j.scheduler = &scheduler{j.clock, j.waiting, j.seen, j.tables, j.matcher, j.rows, j.out, j.cold, &hotRecords{j.waiting}}
	return j, nil
}

// ReadFiles gives the Join the clock for records that come from files: see [clock.FromFiles].
// It must come before any input.
func (j *Join) ReadFiles(now time.Time, stamped bool) {
	j.clock.Use(clock.FromFiles(now, stamped))
	j.reader.Now = now
}

// anchor is the source that windows are measured from.
const anchor = spec.Anchor

// settings are a join's settings, in the form that the parts of a [Join] need. They never change.
type settings struct {
	traits
	join     *spec.Spec
	rules    version.Number
	shard    int
	timed    bool // records carry their own time
	sources  records.SourceSet
	required records.SourceSet
	waits    []int64 // by source: how long a record waits in all
	// reach is the furthest that a record can be from another, in time, and yet matter to it.
	reach int64
}

func newSettings(join *spec.Spec, rules version.Number, shard int, t traits) *settings {
	s := &settings{traits: t, join: join, rules: rules, shard: shard, timed: join.Timed(), reach: 2*int64(spec.WholeWait(join)) + 1}
	for i := range join.Sources {
		s.sources |= records.Only(i)
		if !join.Sources[i].Optional {
			s.required |= records.Only(i)
		}
		s.waits = append(s.waits, int64(join.Wait(i)))
	}
	return s
}

// holdsLate reports whether a record that arrives behind the clock is put on hold: see [lateRecords].
func (s *settings) holdsLate() bool { return s.timed && !s.byV1() }

// others returns every source but the given one.
func (s *settings) others(source int) records.SourceSet { return s.sources &^ records.Only(source) }

// isTable reports whether an input is a table. It repeats [spec.InputKind.IsTable] more cheaply, because it
// runs for every record and column.
func (s *settings) isTable(input int) bool { return input >= len(s.waits) }

func (s *settings) namesOf(set records.SourceSet) (found []string) {
	for i := range s.join.Sources {
		if set.Has(i) {
			found = append(found, s.join.Sources[i].Name)
		}
	}
	return found
}

// endOfWait returns the time on the clock at which a record's whole wait is over.
func (s *settings) endOfWait(rec *records.Slot) int64 { return rec.Time + s.waits[rec.Source] }

// lastDeadline returns when a waiting record's retries run out.
func (s *settings) lastDeadline(rec *records.Slot) int64 {
	if rec.Is(records.OnHold) {
		return s.endOfWait(rec)
	}
	return rec.Deadline + int64(max(s.join.Retries-int(rec.Attempts), 0))*int64(s.join.Timeout)
}
