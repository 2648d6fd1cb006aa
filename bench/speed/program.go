//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/internal/build"
	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/bench/speed/workload"
	"github.com/jetjoin/jetjoin/internal/names"
)

// program is a build of the worker.
type program struct {
	name, path string
	profiled   bool
}

// worker returns this source's worker, or the one that -worker names.
func (b *bench) worker(ctx context.Context) (_ program, err error) {
	switch {
	case b.current.path != "":
	case b.profiles != "":
		b.current.profiled = true
		b.current.path, err = build.Profiled(ctx, b.dir, "worker")
	default:
		b.current.path, err = build.Program(ctx, b.dir, "worker")
	}
	return b.current, err
}

// workers returns that worker, and then the release's unless it is left out.
func (b *bench) workers(ctx context.Context) ([]program, error) {
	current, err := b.worker(ctx)
	if err != nil || !b.release {
		return []program{current}, err
	}
	path, err := build.Release(ctx, b.dir)
	return []program{current, {name: "release", path: path}}, err
}

// running is a worker process. Whoever starts one must Kill it.
type running struct {
	*cluster.Process
	program program
}

// profiler is nil unless the program was built to be profiled.
func (r running) profiler() profiler {
	if !r.program.profiled {
		return nil
	}
	return profilerOf(r.Process)
}

// spawn starts a worker on some join files.
func (h *heat) spawn(p program, files [][]byte, flags ...string) (running, error) {
	dir, err := os.MkdirTemp(h.store, "joins-")
	if err != nil {
		return running{}, err
	}
	for i, file := range files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), file, 0o600); err != nil {
			return running{}, err
		}
	}
	cmd := exec.Command(p.path, append([]string{"run", "-c", dir, "-s", h.url()}, flags...)...)
	cmd.Env = []string{"HOME=" + h.dir} // away from the user's NATS contexts and credentials
	process, err := cluster.Spawn(cmd, dir+".log")
	return running{process, p}, err
}

// startJoins starts a worker with a join on each user's streams, and returns once it owns every
// shard. The worker creates the joins, since the release could not open those of this source.
func (h *heat) startJoins(ctx context.Context, p program, w workload.Workload, all ...*userStreams) (running, error) {
	var files [][]byte
	for _, u := range all {
		files = append(files, w.StreamsFile(u.join, u.replicas))
	}
	worker, err := h.spawn(p, files)
	if err != nil {
		return worker, err
	}
	for _, u := range all {
		marks := func() (int, error) { return h.countMarks(ctx, u.join) }
		if err := poll(ctx, glanceTime, "the count of owned shards", marks, func(n int) bool { return n == workload.Shards }); err != nil {
			worker.Kill()
			said, _ := os.ReadFile(worker.Log) // the error stands without it
			return worker, fmt.Errorf("%w\n%s", err, said)
		}
	}
	return worker, nil
}

func (h *heat) countMarks(ctx context.Context, join string) (int, error) {
	// A cluster never answers a request that comes while the worker's new stream has no leader.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	stream, err := h.js.Stream(ctx, names.OutStream(join))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(names.Marks(join)))
	if err != nil {
		return 0, err
	}
	return len(info.State.Subjects), nil
}

// observeWorker is observe for a worker process.
func (h *heat) observeWorker(worker running, doing string) (end func() (spent, error), _ error) {
	h.label = fmt.Sprintf("%s-%s-r%d", doing, worker.program.name, h.cluster.Size())
	return h.observe(worker.ID(), worker.profiler(), h.cluster.Servers())
}
