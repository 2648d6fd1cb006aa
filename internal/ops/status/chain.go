package status

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/bucket"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/joinbucket"
	"github.com/jetjoin/jetjoin/internal/store/source"
)

// collectJoin measures the backlog of a source that is another join, by comparing the
// router's cursors with the other join's marks.
func (s *RouterSource) collectJoin(ctx context.Context, own *store.Store, origin bucket.StreamRead, told []shardlog.Cursors, shards []Shard) error {
	first, err := own.Other(ctx, s.Join)
	var output source.Extent
	if err == nil {
		output, err = own.Source(origin).Extent(ctx)
	}
	if errors.Is(err, joinbucket.ErrNoJoin) || errors.Is(err, natsx.ErrNoStream) {
		s.Waiting = "does not exist on this server"
		return nil
	} else if err != nil {
		return err
	}
	progress := output.Now
	for n := range first.Topology().Count() {
		m, seq, err := first.Output.Mark(ctx, n)
		if seq == 0 && err != nil && !errors.Is(err, natsx.ErrNotFound) {
			return err
		} else if err != nil {
			m = &mark.Mark{}
		}
		if m.Progress.Before(progress) {
			progress = m.Progress
		}
		s.addRows(m.Counts.StoredRows(), names.RowCursor(s.Name, n), &output, told, shards)
	}
	// The threshold allows a few seconds for the other join to notice a reader, and the length of a
	// lease for a takeover.
	switch behind := output.Now.Sub(progress); {
	case progress.IsZero():
		s.Waiting = "has a shard that has told of no progress"
	case behind > 10*time.Second+2*natsx.IdlePeriod(0, first.Topology().Count()):
		s.Waiting = fmt.Sprintf("is %s behind", spec.DurationText(behind.Truncate(time.Second)))
	}
	return nil
}

// addRows adds one shard of the other join to the backlog and the losses. stored is how many rows
// that shard has stored.
func (s *RouterSource) addRows(stored uint64, name string, output *source.Extent, told []shardlog.Cursors, shards []Shard) {
	furthest := shardlog.Furthest(told, name)
	next, floor := uint64(1), furthest.Floor
	for _, cursors := range told {
		if cursor := cursors[name]; cursor.CompareGeneration(furthest) == 0 {
			next = max(next, cursor.Row)
		}
	}
	if output.Last+1 < furthest.Seq {
		s.Waiting = "has gone back, as after a restore, and has yet to make its rows again"
	}
	if furthest.Rewound.After(s.Rewound) {
		s.Rewound = furthest.Rewound
	}
	least := next
	for n, cursors := range told {
		if cursor := cursors[name]; shards[n].tight && cursor.Seq >= floor && cursor.Row <= stored {
			shards[n].Full, least = true, min(least, max(cursor.Row, 1))
		}
	}
	s.Backlog += stored + 1 - min(least, stored+1)
	s.Missed, s.Unsure = s.Missed+furthest.Missed, s.Unsure+furthest.Unsure
}
