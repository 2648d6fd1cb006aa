package backup

import (
	"cmp"
	"context"
	"slices"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
)

// addHistory adds to the backup the older messages that the join does not need in order to go on: settled
// input, rows and dead letters. The live join may trim some of them during the copy, which does no harm.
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

// copyOutput writes the backup's copy of the output stream, and only reads the live stream. It copies a
// shard's rows and dead letters up to the mark that the cut saved for that shard, or up to manifest.Whole if
// that is later. A restored join makes the later ones again from its logs.
//
// The live stream may have replaced the saved marks by now, so copyOutput inserts each saved mark into the
// copy at the mark's original sequence.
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

// covers reports whether copyOutput is to copy message e from the live output stream. It is if e comes before
// its shard's saved mark, or was stored before the cut began, as the rows of a torn batch may be. The saved
// mark itself is excluded, because copyOutput inserts it separately.
func (c *cut) covers(e *shardlog.Entry) bool {
	marked := uint64(0)
	if n, ok := names.ShardOf(c.manifest.Join, e.Subject); ok && n < len(c.shards) && c.shards[n].stored != nil {
		marked = c.shards[n].stored.Seq
	}
	return e.Seq != marked && e.Seq <= max(marked, c.manifest.Whole)
}
