package shardlog_test

import (
	"maps"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestLogGrowsWithItsInputAndNotWithItsCursors(t *testing.T) {
	t.Parallel()
	const shards, keys = 256, 150
	f, ctx := testkit.New(t, joinFile), t.Context()
	w, log, stream := openWriter(t, f, shardlog.Router), f.Store.Shard(0), f.Store.NATS.Stream(names.InStream("j", 0))
	move := func(shard int, seq uint64) {
		w.Cursors[names.RowCursor("a", shard)] = shardlog.Cursor{Seq: seq, Floor: seq, Row: seq, Stamp: 1 << 60, LastRow: shardlog.RowPrint{Number: seq, Due: 1 << 60, Sum: 1 << 31}}
	}
	hasAllCursors := func() {
		t.Helper()
		if next := openWriter(t, f, shardlog.Router); !maps.Equal(next.Cursors, w.Cursors) || next.Last() != w.Last() {
			t.Fatalf("after entry %d, a new writer has %d cursors, or other ones", w.Last(), len(next.Cursors))
		}
	}
	for shard := range shards {
		move(shard, 1)
	}
	for key := range keys {
		move(key*7%shards, uint64(2+key))
		w.Add(item("{}"))
		testkit.Must(t, w.Send(ctx, shardlog.Label{}))
		if key%16 < 2 {
			hasAllCursors()
		}
	}
	info, err := stream.Info(ctx)
	testkit.Must(t, err)
	if info.State.Bytes > keys*1500 { // all the cursors have 33 kB
		t.Errorf("%d keys take %d bytes", keys, info.State.Bytes)
	}

	testkit.Must(t, log.Trim(ctx, w.Last()+1))
	hasAllCursors()
	if bounds, err := log.Bounds(ctx); err != nil || bounds.First != 133 {
		t.Errorf("the trimmed log is %+v (%v), and its last base is 133", bounds, err)
	}

	// A router makes up for a purge from the shard's mark.
	testkit.Must(t, stream.Purge(ctx, jetstream.WithPurgeKeep(2)))
	if label, _, err := log.LastBundle(ctx, shardlog.Router); err != nil || len(label.Cursors) != 2 {
		t.Errorf("after a purge, the log has the cursors %v (%v)", label.Cursors, err)
	}
}
