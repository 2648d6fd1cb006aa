//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

const windowSize, windowKeys = 2 * time.Second, 200 // enough keys to reach every shard

// windowed adds up each key's records. No outage is as long as idle, so only the records move its clock.
var windowed = mode{
	name: "window", pack: 1,
	trial: func(p plain) trial { return summing{forwarding{p}} },
	file: fmt.Sprintf(`
  subject: mine.{k}
sources:
  a: {from: {subject: own.a, create: true}, time: at}
window: {size: %v, updates: 300ms}
lateness: 10s
idle: 1d
compute:
  count: len(a)
  sum: sum(a, .id)
select: [k, "$window.start as start", "$window.final as final", count, sum]`, windowSize),
}

// summing is the trial of a window with updates, whose rows go to the user's own stream.
type summing struct{ forwarding }

// closingTime is that of the records which move every shard's clock past all other windows.
const closingTime = epoch + 24*time.Hour

func (s summing) feed(ctx context.Context, r *rig, n int) error {
	from := len(s.records)
	for range n {
		s.add(check.Record{Key: s.random.IntN(windowKeys), Time: epoch + time.Duration(len(s.records)+s.random.IntN(spread))*keyStep})
	}
	return r.flow.send(ctx, s.records[from:], encode)
}

func (s summing) finish(ctx context.Context, r *rig) error {
	from := len(s.records)
	for key := range windowKeys {
		s.add(check.Record{Key: key, Time: closingTime})
	}
	return r.flow.send(ctx, s.records[from:], encode)
}

func (s summing) settle(ctx context.Context, r *rig) error {
	if err := r.await(ctx, "every record is read", func(report *status.Report) bool { return read(report.Totals) >= s.fed() }); err != nil {
		return err
	}
	return r.await(ctx, "every row is forwarded", func(report *status.Report) bool { return report.Forwarder.Backlog == 0 })
}

func (s summing) judge(ctx context.Context, r *rig) (verdict, error) {
	stored, err := r.readInput(ctx, r.inputStreams(), s.records, true)
	if err != nil {
		return verdict{}, err
	}
	var rows []check.WindowRow
	err = r.each(ctx, targetStream, func(e *shardlog.Entry) error {
		var row check.WindowRow
		err := json.Unmarshal(e.Data, &row)
		if row.Start.UnixNano() < int64(closingTime) {
			rows = append(rows, row)
		}
		return err
	})
	found, examples := check.CompareWindows(windowSize, stored[:len(stored)-windowKeys], rows)
	return verdict{fmt.Sprintf("%d rows", len(rows)), found, examples}, err
}
