package forward

import (
	"context"
	"errors"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
)

// pollMarks passes the shards' marks now and then, for the forwarder of dead letters. No filter matches both
// dead letters and marks without the rows, so that forwarder does not meet the marks on its way.
func (a *attempt) pollMarks(ctx context.Context) error {
	const least, perShard = 5 * time.Second, 50 * time.Millisecond
	shards := len(a.progress.Shards)
	if a.Lane.Route != forwarding.Letters || time.Since(a.polled) < max(least, time.Duration(shards)*perShard) {
		return nil
	}
	a.polled = time.Now()
	marks, seqs := make([]*mark.Mark, shards), make([]uint64, shards)
	err := forwarded.EachMark(ctx, a.Outbox, a.progress.ownShards(), func(shard int, m *mark.Mark, seq uint64) { marks[shard], seqs[shard] = m, seq })
	if err != nil {
		return err
	}
	unsettled, err := a.Outbox.NextRow(ctx, a.progress.Next)
	if errors.Is(err, natsx.ErrNotFound) {
		unsettled.Seq = natsx.Forever
	} else if err != nil {
		return err
	}
	for shard, m := range marks {
		if m.Owner != "" && seqs[shard] < unsettled.Seq { // a mark that cannot be read is blank
			a.passMark(shard, seqs[shard], m)
		}
	}
	return nil
}
