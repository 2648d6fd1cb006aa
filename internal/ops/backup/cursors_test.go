package backup_test

import (
	"maps"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestBackupKeepsTheBaseOfALogsCursors(t *testing.T) {
	t.Parallel()
	const file = "{name: j, shards: 1, sources: {a: }}"
	fx, ctx := testkit.New(t, file), t.Context()
	w, err := shardlog.OpenBundleWriter(ctx, fx.Store.Shard(0), shardlog.Router, fx.Store.MaxMessage(), 20)
	testkit.Must(t, err)
	for shard := range 20 {
		w.Cursors[names.RowCursor("a", shard)] = shardlog.Cursor{Seq: 1}
	}
	for seq := range uint64(3) {
		w.Cursors[names.RowCursor("a", 0)] = shardlog.Cursor{Seq: 2 + seq}
		testkit.Must(t, w.Send(ctx, shardlog.Label{}))
	}
	fx.Publish("a", ids(0, 1)...)
	running := fx.Work(worker.Options{})
	fx.AwaitSettled(1)
	running.Stop() // which takes a snapshot after the bundles

	label, _, err := revive(t, take(t, fx.Store), file).Store.Shard(0).LastBundle(ctx, shardlog.Router)
	if err != nil || label.Base == 0 || !maps.Equal(label.Cursors, w.Cursors) {
		t.Errorf("the restored log has %+v (%v)", label, err)
	}
}
