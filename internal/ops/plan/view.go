package plan

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/operator/view"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/term"
	"github.com/jetjoin/jetjoin/internal/version"
)

// replayView compares a view's rows with those that the file would make of the same tables. A view's rows
// do not depend on the changes that led to them, so no input is replayed.
func (p *Plan) replayView(ctx context.Context, s *store.Store, running, file *spec.Spec, options Options) error {
	progress := term.StartProgress(options.Progress, "replaying "+file.Name, uint64(running.Shards))
	defer progress.Finish()
	result := new(Replay)
	for n := range running.Shards {
		shard := replay.In(s, n)
		_, err := shard.Inspect(ctx, func(_ *mark.Mark, op operator.Operator) error {
			today, _ := op.(*view.View)
			return result.compareView(ctx, today, file, shard, options.Examples)
		})
		if err != nil {
			return fmt.Errorf("replaying shard %d: %w", n, err)
		}
		progress.Step()
	}
	p.Replay, p.Notes = result, append(p.Notes, tableNotes(p.Changes, running)...)
	return nil
}

func (r *Replay) compareView(ctx context.Context, today *view.View, file *spec.Spec, shard replay.Shard, examples int) error {
	spilt := shard.NewCold(ctx, version.Newest)
	defer spilt.Close()
	other, err := view.New(file, shard.Number, spilt, func(*operator.Outcome) bool { return true })
	if err != nil {
		return err
	}
	other.LimitRows(today.RowLimit())
	if err := form.CopyTables(other, today, time.Unix(0, math.MaxInt64)); err != nil {
		return err
	}
	for key := range today.Keys() {
		if ctx.Err() != nil {
			break
		}
		r.compareRow(today.Current(key), other.Current(key), examples)
	}
	return cmp.Or(ctx.Err(), spilt.Err())
}

func (r *Replay) compareRow(was, now view.Current, examples int) {
	count := func(c view.Current, rows, dead *uint64) {
		switch c.State {
		case view.Exists:
			*rows++
		case view.Failed:
			*dead++
		}
	}
	r.Records++
	count(was, &r.RowsBefore, &r.DeadBefore)
	count(now, &r.RowsAfter, &r.DeadAfter)
	switch e := &r.Examples; {
	case bytes.Equal(was.Row, now.Row):
	case was.Row == nil:
		if r.RowsGained++; len(e.Gained) < examples {
			e.Gained = append(e.Gained, now.Row)
		}
	case now.Row == nil:
		if r.RowsLost++; len(e.Lost) < examples {
			e.Lost = append(e.Lost, was.Row)
		}
	default:
		if r.RowsChanged++; len(e.Changed) < examples {
			e.Changed = append(e.Changed, ChangedRow{was.Row, now.Row})
		}
	}
}
