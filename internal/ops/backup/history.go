package backup

import (
	"cmp"
	"context"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
)

// addHistory copies what lies before a cut: settled input, rows and dead letters. Any
// of it may expire meanwhile, as it would have in the backup's absence.
func (c *cut) addHistory(ctx context.Context) error {
	inputs := c.manifest.Inputs
	return each(ctx, 1+len(inputs), func(ctx context.Context, i int) error {
		if i == 0 {
			return c.copyOutput(ctx)
		}
		return c.copyHead(ctx, &inputs[i-1])
	})
}

func (c *cut) copyHead(ctx context.Context, input *stream) error {
	name, last := input.Config.Name, input.First-1
	info, err := c.store.NATS.Stream(name).Info(ctx)
	if err != nil {
		return err
	}
	first := min(max(info.State.FirstSeq, 1), input.First)
	head, err := writeMessages(c.dir, name+".head.s2", c.scan(ctx, name, first, last))
	if err != nil {
		return err
	}
	input.Files = append(head, input.Files...)
	input.First, err = c.firstWhole(ctx, name, head, first, last)
	return err
}

// copyOutput copies each shard's rows and dead letters up to its mark, and puts the
// mark back in its place. Those after it are made again from the log.
func (c *cut) copyOutput(ctx context.Context) (err error) {
	out, marks := &c.manifest.Output, []*shardlog.Entry{}
	out.First, out.Last = 1, c.manifest.Whole
	for _, shard := range c.shards {
		if shard.stored != nil {
			marks, out.Last = append(marks, shard.stored), max(out.Last, shard.stored.Seq)
		}
	}
	slices.SortFunc(marks, func(a, b *shardlog.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	out.Files, err = writeMessages(c.dir, out.Config.Name+".s2", func(yield func(*shardlog.Entry, error) bool) {
		marksUpTo := func(seq uint64) bool {
			for ; len(marks) > 0 && marks[0].Seq <= seq; marks = marks[1:] {
				if !yield(marks[0], nil) {
					return false
				}
			}
			return true
		}
		for e, err := range c.scan(ctx, out.Config.Name, 1, out.Last) {
			if err != nil {
				yield(nil, err)
				return
			}
			if !marksUpTo(e.Seq) || c.covers(e) && !yield(e, nil) {
				return
			}
		}
		marksUpTo(out.Last)
	})
	return err
}

// covers reports whether a message of the output is in the backup besides the marks: it
// is before its shard's mark or, as the rows of a torn batch may be, from before the cut.
func (c *cut) covers(e *shardlog.Entry) bool {
	marked := uint64(0)
	if n, ok := names.ShardOf(c.manifest.Join, e.Subject); ok && n < len(c.shards) && c.shards[n].stored != nil {
		marked = c.shards[n].stored.Seq
	}
	return e.Seq != marked && e.Seq <= max(marked, c.manifest.Whole)
}
