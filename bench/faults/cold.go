//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store/roster"
)

// The round begins with a backlog of records that wait, which is about three times what its workers' memory holds.
const coldBacklog, coldPadding = 70_000, 2000

// cold keeps most of its waiting records on the workers' disks. Only the records move its clock.
var cold = mode{
	name: "cold", pack: 10, timed: true, memory: "128MB",
	trial: func(p plain) trial { return &spilling{plain: p} },
	rules: check.Join{Match: "one", Optional: []bool{false, false}, Wait: 30 * time.Minute},
	file: `
sources: {a: {time: at}, b: {time: at}}
select: [k, "a:id as a", "b:id as b"]
timeout: 30m
retries: 0
lateness: 10s
idle: 1d`,
	faults: deck{
		{"empty a worker's spill directory", brief, whileCold(strike.emptySpillDir), roomy, cheap},
		{"cut a worker's spilled files short", brief, whileCold(strike.truncateSpilled), roomy, cheap},
		{"SIGKILL a worker that has spilled", roster.LeaseTime, whileCold(strike.killAndReplace), roomy, cheap},
		{"SIGTERM a worker that has spilled", brief, whileCold(strike.terminate), roomy, cheap},
	},
}

// spilling is the trial of a join whose records wait for long. Partners come in random order, and about
// as often as new keys. One waiting record in twenty times out in the end.
type spilling struct {
	plain
	waiting []int // keys
}

func (s *spilling) feed(ctx context.Context, r *rig, n int) error {
	if len(s.records) == 0 {
		return s.send(ctx, r, coldBacklog, 0)
	}
	return s.send(ctx, r, n/2, n/2)
}

func (s *spilling) finish(ctx context.Context, r *rig) error {
	if err := s.send(ctx, r, 0, len(s.waiting)*19/20); err != nil {
		return err
	}
	return r.flow.send(ctx, s.closing(), encode)
}

func (s *spilling) fed() int { return max(len(s.records)-coldBacklog, 0) }

// send stores so many records that begin to wait, and so many partners.
func (s *spilling) send(ctx context.Context, r *rig, firsts, partners int) error {
	from := len(s.records)
	for range firsts {
		s.waiting = append(s.waiting, s.key)
		s.add(check.Record{Key: s.key, Time: epoch + time.Duration(s.key)*keyStep})
		s.key++
	}
	for range partners {
		i, last := s.random.IntN(len(s.waiting)), len(s.waiting)-1
		s.add(check.Record{Key: s.waiting[i], Source: 1, Time: epoch + time.Duration(s.key)*keyStep})
		s.waiting[i], s.waiting = s.waiting[last], s.waiting[:last]
	}
	for batch := range slices.Chunk(s.records[from:], mostBatch) {
		if err := r.flow.send(ctx, batch, encodePadded); err != nil {
			return err
		}
	}
	return nil
}

// encodePadded makes the records that wait large, so that few are needed.
func encodePadded(r check.Record) []byte {
	if r.Source != 0 {
		return encode(r)
	}
	return fmt.Appendf(nil, `{"k":%d,"id":%d,"at":%d,"note":"%s"}`, r.Key, r.ID, r.Time.Milliseconds(), strings.Repeat("x", coldPadding))
}

// whileCold makes a fault fail unless most of the state is cold, since it would then prove little.
func whileCold(inject func(strike) error) func(strike) error {
	return func(s strike) error {
		if err := s.requireCold(s.ctx); err != nil {
			return err
		}
		return inject(s)
	}
}

// requireCold waits until the backlog has been read, and fails unless most of the state is then cold.
func (r *rig) requireCold(ctx context.Context) error {
	if err := r.await(ctx, "the backlog is read", func(report *status.Report) bool { return read(report.Totals) >= coldBacklog }); err != nil {
		return err
	}
	start := time.Now()
	return r.watch(ctx, "most of the state is cold", func(report *status.Report) error {
		var inMemory, onDisk int64
		for _, m := range report.Members {
			inMemory, onDisk = inMemory+m.Usage.State, onDisk+m.Usage.Disk
		}
		// The size on disk says little, since files are compressed, and are fetched only when they are needed.
		all := int64(report.Waiting) * coldPadding
		if onDisk > 0 && 2*inMemory < all {
			return nil
		}
		err := fmt.Errorf("%d bytes wait, and the workers have %d in memory and %d on disk", all, inMemory, onDisk)
		if time.Since(start) > election { // by when each worker has reported what it uses
			return final{err}
		}
		return err
	})
}

// spilled returns a worker's spill directory, and the files with state in it.
func (s strike) spilled() (dir string, files []string, _ error) {
	err := retry(s.ctx, "finding a worker that has spilled", func(context.Context) error {
		for i := range s.crew.workers {
			dir = s.crew.spillDir(s.crew.workers[(s.luck%len(s.crew.workers)+i)%len(s.crew.workers)])
			if files, _ = filepath.Glob(filepath.Join(dir, "*", "[0-9]*")); len(files) > 0 {
				return nil
			}
		}
		return errors.New("none has a file")
	})
	return dir, files, err
}

func (s strike) emptySpillDir() error {
	dir, _, err := s.spilled()
	if err != nil {
		return err
	}
	defer s.wait()
	// The worker may add a file meanwhile.
	return retry(s.ctx, "emptying "+dir, func(context.Context) error { return os.RemoveAll(dir) })
}

// truncateSpilled loses state in a way that the worker must notice. It can still read a deleted file that it has open.
func (s strike) truncateSpilled() error {
	_, files, err := s.spilled()
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := os.Truncate(file, 0); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	s.wait()
	return nil
}
