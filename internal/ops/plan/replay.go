package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
)

// Options say whether a plan replays the input, and how.
type Options struct {
	Replay bool
	// Since, unless zero, leaves out the records that were stored earlier.
	Since time.Time
	// Examples is how many rows of each kind are shown.
	Examples int
	Progress io.Writer
}

// Replay is what the kept input gives by the running settings, and by the file's.
type Replay struct {
	Records uint64 `json:"records"`
	// Trimmed says that some of the input that was asked for is no longer kept.
	Trimmed bool `json:"trimmed"`

	RowsBefore uint64 `json:"rows_before"`
	RowsAfter  uint64 `json:"rows_after"`
	Differences

	DeadBefore uint64    `json:"dead_before"`
	DeadAfter  uint64    `json:"dead_after"`
	Timeouts   []Timeout `json:"timeouts,omitempty"`
}

// Timeout is the share of records that would join with the file's waits made longer or shorter.
type Timeout struct {
	// Seconds is the whole wait, with retries.
	Seconds float64 `json:"seconds"`
	Joined  float64 `json:"joined"`
	// ThisFile marks the entry for the file's own wait.
	ThisFile bool `json:"this_file,omitempty"`
}

// replayer joins the same input twice: by the running settings, and by the file's. Each side starts
// with no record waiting.
type replayer struct {
	store         *store.Store
	input         *input
	before, after *side
	comparison    *comparison
	progress      *term.Progress
}

func (p *Plan) replay(ctx context.Context, s *store.Store, running, file *spec.Spec, options Options) (err error) {
	if err := checkReplayable(running, file); err != nil {
		return err
	}
	if err := s.Topology().CheckSettled(); err != nil {
		return err
	}
	if spec.FormOf(running) == spec.FormView {
		return p.replayView(ctx, s, running, file, options)
	}
	r := &replayer{store: s, comparison: newComparison(options.Examples)}
	if r.input, err = findInput(ctx, s, running, file, options.Since); err != nil {
		return err
	}
	if r.before, err = newSide(running, r.input, r.comparison.rowsOf(before), 1); err != nil {
		return err
	}
	if r.after, err = newSide(file, r.input, r.comparison.rowsOf(after), factorsFor(file)...); err != nil {
		return err
	}
	passes := max(running.Shards, file.Shards)
	r.progress = term.StartProgress(options.Progress, "replaying "+file.Name, r.input.steps(passes))
	defer r.progress.Finish()
	for n := range passes {
		if err := r.pass(ctx, n); err != nil {
			return fmt.Errorf("replaying shard %d: %w", n, err)
		}
	}
	r.comparison.settle()
	p.Replay, p.Notes = r.result(), slices.Concat(p.Notes, r.input.notes(), tableNotes(p.Changes, running))
	return nil
}

// pass replays shard n. Each side joins the records that belong to that shard under the side's own
// settings.
func (r *replayer) pass(ctx context.Context, n int) (err error) {
	shard := replay.In(r.store, n)
	defer func() { err = cmp.Or(r.before.release(), r.after.release(), err) }()
	err = errors.Join(r.before.begin(ctx, shard), r.after.begin(ctx, shard))
	if err == nil && len(r.store.Spec.Tables) > 0 {
		_, err = shard.Inspect(ctx, func(_ *mark.Mark, today operator.Operator) error {
			return errors.Join(r.before.copyTables(today), r.after.copyTables(today))
		})
	}
	if err != nil {
		return err
	}
	for a, err := range r.input.arrivals(ctx, n, r.progress) {
		if err != nil {
			return err
		}
		r.before.take(a)
		r.after.take(a)
	}
	r.before.end(r.input.end)
	r.after.end(r.input.end)
	if !r.input.merged {
		r.comparison.settle()
	}
	return ctx.Err()
}

func (r *replayer) result() *Replay {
	was, now := r.before.trials[0], r.after.trials[0]
	result := &Replay{
		Records: r.after.records, Trimmed: r.input.trimmed(), Differences: r.comparison.Differences,
		RowsBefore: was.rows, RowsAfter: now.rows, DeadBefore: was.dead, DeadAfter: now.dead,
	}
	for _, t := range r.after.trials {
		if len(r.after.trials) > 1 && t.settled > 0 {
			result.Timeouts = append(result.Timeouts, Timeout{spec.WholeWait(t.join).Seconds(), float64(t.joined) / float64(t.settled), t == now})
		}
	}
	slices.SortFunc(result.Timeouts, func(a, b Timeout) int { return cmp.Compare(a.Seconds, b.Seconds) })
	return result
}
