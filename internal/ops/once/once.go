// Package once joins files with the core that a shard's owner runs, and no server.
//
// Only the times in the files move the clock, so the same files always give the same output.
package once

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/ingest"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/version"
)

// maxMessage is a server's default max_payload, so that what is too large live is too large here.
const maxMessage = 1 << 20

// Config says what to join and where the results go.
type Config struct {
	Spec  *spec.Spec
	Input *ingest.Merger
	// Dead is nil if dead letters are only counted.
	Rows, Dead io.Writer
	// Kept, if set, takes the rows in place of Rows.
	Kept *ingest.Rows
	// Limits say how much state stays in memory, and where the rest goes.
	Limits spill.Limits
}

type job struct {
	core     form.Operator
	cold     *spill.Store
	mark     *mark.Mark
	output   *output
	replaced replacedKeys
	err      error // that stopped the core
}

// Run joins the files to their end, and returns what became of the records.
func Run(ctx context.Context, config Config) (_ *Result, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	join := forFiles(config.Spec)
	j := &job{mark: mark.Blank(join), cold: spill.Shared(config.Limits).NewStore(ctx, chunkSize)}
	defer j.cold.Close()
	j.replaced = replacedKeys{}
	j.output = newOutput(config, &j.mark.Counts)
	j.core, err = form.New(version.Newest, join, 0, j.cold, func(outcome *operator.Outcome) bool {
		if outcome.Kind == operator.Changed {
			j.replaced.note(j.core, outcome)
		}
		if j.err = cmp.Or(ctx.Err(), j.cold.Err()); j.err == nil {
			j.err = j.output.add(outcome)
		}
		return j.err == nil
	})
	if err != nil {
		return nil, err
	}
	if limiter, limits := j.core.(operator.RowLimiter); limits {
		limiter.LimitRows(j.output.maxRow())
	}
	if j.core.ReadFiles(time.Now(), config.Input.ByArrival()); config.Input.HasCells() {
		for _, e := range j.core.Reader().Expressions() {
			e.WatchTypes()
		}
	}

	// Flushed after a failure too, so that the output ends with a whole line.
	if err := errors.Join(j.play(ctx, config.Input), j.output.flush()); err != nil {
		return nil, err
	}
	report.Describe(&j.mark.Statistics, j.core)
	j.mark.Counts.Filter(join, config.Input.Empty())
	return &Result{join: config.Spec, input: config.Input, mark: j.mark, reader: j.core.Reader(), replaced: j.replaced}, j.cold.Err()
}

// forFiles adapts a join's settings to a run on files: one shard, no streams, and no limit on
// state except a max_waiting that the join file sets.
func forFiles(join *spec.Spec) *spec.Spec {
	s := *join
	s.Shards, s.Output = 1, spec.Output{}
	s.Sources, s.Tables = slices.Clone(s.Sources), slices.Clone(s.Tables)
	for _, input := range spec.Inputs(&s) {
		if input.From = (spec.From{}); !spec.HasJSONBodies(input) {
			input.Format, input.Proto = spec.FormatJSON, spec.Proto{}
		}
	}
	for i := range s.Tables {
		s.Tables[i].MaxHeld = math.MaxInt64
	}
	return &s
}

// play gives the core all of the input.
func (j *job) play(ctx context.Context, input *ingest.Merger) error {
	join, byArrival := j.core.Spec(), input.ByArrival()
	var now time.Time // stays zero unless the files say when records arrived, but a tick still settles what is due
	j.core.Tick(now)
	for records, err := range readAhead(ctx, input) {
		for i := 0; i < len(records) && j.err == nil; i++ {
			rec := &records[i]
			number := spec.InputIndex(join, rec.Source)
			if byArrival && !spec.KindOf(join, number).IsTable() && rec.Stored.After(now) {
				now = rec.Stored
				j.core.Tick(now)
			}
			j.mark.Counts.Source(number).In++
			j.core.Add(rec)
			j.core.Tick(now)
		}
		if err = cmp.Or(err, j.err, j.cold.Err()); err != nil {
			return err
		}
	}
	for byArrival && j.err == nil { // so that each row has the time at which it is due
		next, waits := j.core.NextTick()
		if !waits || !next.After(now) {
			break
		}
		now = next
		j.core.Tick(now)
	}
	j.core.End()
	return cmp.Or(j.err, j.cold.Err())
}
