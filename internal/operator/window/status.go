package window

import (
	"iter"

	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/clock"
	"github.com/jetjoin/jetjoin/internal/operator/lookup"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Spec implements [operator.Status].
func (j *Join) Spec() *spec.Spec { return j.join }

// Rules implements [operator.Status].
func (j *Join) Rules() version.Number { return version.Newest }

// Reader implements [operator.Status].
func (j *Join) Reader() *record.Reader { return j.reader }

// Size implements [operator.Status].
func (j *Join) Size() int64 { return j.Summary().Bytes + j.tables.Size() }

// FullTable implements [operator.Status].
func (j *Join) FullTable() *spec.Table { return j.tables.Full() }

// Copies implements [operator.Status].
func (j *Join) Copies() map[string][]tablestats.Copy { return j.tables.Copies() }

// TakeTooLate implements [operator.Status]. A record that a window's row lacks is always a dead letter.
func (j *Join) TakeTooLate() uint64 { return 0 }

// Unsettled implements [operator.Status]. Every record is settled when it arrives.
func (j *Join) Unsettled() iter.Seq[operator.Member] { return func(func(operator.Member) bool) {} }

// Tables returns the tables that the Join's rows look up.
func (j *Join) Tables() *lookup.Tables { return j.tables }

// Versions returns what the named table holds for a key, earliest first. The versions are valid
// until the Join changes.
func (j *Join) Versions(table string, key []string) []lookup.Version {
	return j.tables.OfInput(spec.InputIndex(j.join, table)).Versions(key)
}

// Summary returns the part of Stats that takes no memory to find.
func (j *Join) Summary() operator.Summary {
	return operator.Summary{Bytes: j.groups.Size + j.seen.Cost() + j.tables.Waiting.Cost(), Clock: clock.Time(j.clock.Now)}
}

// Stats implements [operator.Status].
func (j *Join) Stats() operator.Stats {
	stats := operator.Stats{
		Summary: j.Summary(), LogTime: clock.Time(j.clock.Log), Forgotten: j.seen.Forgotten(), Tables: j.tables.Stats(),
		Frontier: j.frontier(), Slowest: j.clock.Slowest(), Windows: operator.Windows{Open: j.groups.Open},
	}
	if end := j.groups.first(closeTimer).at; end != clock.Forever {
		stats.Windows.NextClose = clock.Time(end)
	}
	return stats
}

func (j *Join) frontier() operator.Frontier {
	earliest := j.out.Earliest()
	frontier := j.clock.Frontier(earliest, j.groups.Open > 0 || j.tables.Waiting.Any())
	if j.join.Timed() && frontier.Earliest > earliest && frontier.Earliest != clock.Forever { // it is the time of a record to come, whose window starts earlier
		frontier.Earliest = j.shape.earliestTime(frontier.Earliest)
	}
	return frontier
}
