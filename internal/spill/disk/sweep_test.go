package disk_test

import (
	"context"
	"sync"
	"testing"

	"github.com/jetjoin/jetjoin/internal/spill/disk"
)

// Each process sweeps as it starts, perhaps just as another has made its lock file and has not yet locked it.
func TestASweepFailsNoOtherProcess(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	var sweeper sync.WaitGroup
	defer sweeper.Wait()
	defer cancel()
	sweeper.Go(func() {
		for ctx.Err() == nil {
			disk.New(parent).Sweep()
		}
	})
	dir := disk.New(parent)
	for range 120 {
		if err := dir.Check(); err != nil {
			t.Fatal(err)
		}
	}
}
