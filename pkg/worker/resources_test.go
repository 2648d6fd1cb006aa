package worker_test

import (
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestMemoryAndSpillDirAreCheckedAndUsed(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "{name: j, key: id, shards: 1, sources: {a: {}, b: {}}}")
	mentions(t, fmt.Sprint(worker.Run(t.Context(), fx.JS, fx.Spec, worker.Options{Memory: 512})), "Memory of 512 B is too little")
	mentions(t, fmt.Sprint(worker.Run(t.Context(), fx.JS, fx.Spec, worker.Options{SpillDir: os.DevNull})), "SpillDir", os.DevNull)

	before := debug.SetMemoryLimit(-1)
	fx.Work(worker.Options{Memory: 200e6, SpillDir: t.TempDir()})
	fx.Await("the worker has its memory", func(r *status.Report) bool { return len(r.Members) == 1 && r.Members[0].Usage.MemoryLimit == 200e6 })
	if after := debug.SetMemoryLimit(-1); after != before {
		t.Errorf("the Go runtime's limit went from %d to %d", before, after)
	}
}
