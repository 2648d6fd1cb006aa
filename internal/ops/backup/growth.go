package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// A growth ties the shards to each other: a child takes its state and its cursors from its parent, at
// one point of the parent's log. A cut that copies the two at different steps of that could not go on.
// So a cut counts only if no step was taken meanwhile, and otherwise the backup starts again.

var errGrowing = errors.New("the join's shards were being divided")

// growthPatience is how long a backup goes on starting again.
const growthPatience = 5 * time.Minute

// copyThroughGrowth is copy, with the topology that the join has at the time.
func (c *copier) copyThroughGrowth(ctx context.Context, progress io.Writer) (err error) {
	for began := time.Now(); ; {
		if c.store, err = c.store.Latest(ctx); err != nil {
			return err
		}
		if err = c.copy(ctx, progress); !errors.Is(err, errGrowing) {
			return err
		}
		if time.Since(began) > growthPatience {
			return fmt.Errorf("%w throughout: try again when worker status shows that the join has finished growing", err)
		}
	}
}

// takeBesideGrowth is take, and fails with errGrowing if a growth has moved on meanwhile.
func (c *cut) takeBesideGrowth(ctx context.Context) error {
	before, err := c.growthSteps(ctx)
	if err != nil {
		return err
	}
	failure := c.take(ctx)
	after, err := c.growthSteps(ctx)
	if err != nil {
		return err
	}
	if latest, err := c.store.Latest(ctx); err != nil {
		return err
	} else if latest != c.store || !slices.Equal(before, after) {
		return errGrowing
	}
	return failure
}

// growthSteps returns numbers of which one changes with each step of a growth that is under way.
func (c *cut) growthSteps(ctx context.Context) (steps []int, _ error) {
	g, growing := c.store.Topology().Unfinished()
	for n := 0; growing && n < g.To; n++ {
		if m, _, err := c.store.Output.Mark(ctx, n); err == nil {
			steps = append(steps, m.Shards, m.Dividing)
		} else if !errors.Is(err, natsx.ErrNotFound) {
			return nil, fmt.Errorf("shard %d: %w", n, err)
		}
		for _, kind := range []shardlog.Kind{shardlog.Router, shardlog.Retry} {
			label, _, err := c.store.Shard(n).LastBundle(ctx, kind)
			if err != nil {
				return nil, err
			}
			steps = append(steps, label.Shards)
		}
	}
	return steps, nil
}

// copyLogs copies children's logs before their parents'. Otherwise a child's copy could have a record that
// was passed on, from a part of the parent's log that the parent's copy lacks.
func (c *cut) copyLogs(ctx context.Context) error {
	topology := c.store.Topology()
	for _, made := range slices.Backward(slices.Concat([]names.Growth{{To: topology.Original()}}, topology.Growths())) {
		if err := each(ctx, made.To-made.From, func(ctx context.Context, i int) error { return c.copyLog(ctx, made.From+i) }); err != nil {
			return err
		}
	}
	return nil
}
