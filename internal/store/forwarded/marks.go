package forwarded

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
)

// Marks gives the latest mark of each shard, with the mark's sequence in the output stream.
type Marks interface {
	Mark(ctx context.Context, shard int) (*mark.Mark, uint64, error)
}

// EachMark calls visit for some shards concurrently. For a shard whose mark is missing or
// unreadable, visit gets a blank mark.
func EachMark(ctx context.Context, marks Marks, shards []int, visit func(shard int, m *mark.Mark, seq uint64)) error {
	var group errgroup.Group
	group.SetLimit(16)
	for _, shard := range shards {
		group.Go(func() error {
			m, seq, err := marks.Mark(ctx, shard)
			if err != nil && seq == 0 && !errors.Is(err, natsx.ErrNotFound) {
				return err
			} else if err != nil {
				m = &mark.Mark{}
			}
			visit(shard, m, seq)
			return nil
		})
	}
	return group.Wait()
}
