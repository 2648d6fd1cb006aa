//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
)

// crew is the worker processes of a join.
type crew struct {
	// program is what the next worker runs.
	program program
	// memory, unless empty, is the workers' --memory.
	memory   string
	dir      string
	entrance entrance

	workers []*worker
	hired   int
}

type worker struct {
	*cluster.Process
	id      string
	program program
	proxy   *cluster.Proxy
}

func (c *crew) joinFile() string { return filepath.Join(c.dir, "join.yaml") }

func (c *crew) spillDir(w *worker) string { return filepath.Join(c.dir, w.id+".spill") }

// hire starts a worker behind a proxy of its own.
func (c *crew) hire() (*worker, error) {
	c.hired++
	proxy, err := c.entrance.Proxy(c.hired)
	if err != nil {
		return nil, err
	}
	w := &worker{id: fmt.Sprintf("%s-%d", c.program.name, c.hired), program: c.program, proxy: proxy}
	if err := c.spawn(w); err != nil {
		proxy.Close()
		return nil, err
	}
	c.workers = append(c.workers, w)
	return w, nil
}

func (c *crew) spawn(w *worker) error {
	cmd := exec.Command(w.program.path, "run", "-c", c.joinFile(), "-s", w.proxy.URL(), "--id", w.id)
	if domain := c.entrance.domain; domain != "" {
		cmd.Args = append(cmd.Args, "--js-domain", domain)
	}
	if c.memory != "" {
		cmd.Args = append(cmd.Args, "--memory", c.memory, "--spill-dir", c.spillDir(w))
	}
	process, err := cluster.Spawn(cmd, filepath.Join(c.dir, w.id+".log"))
	if err == nil {
		w.Process = process
	}
	return err
}

func (c *crew) awaitStart(ctx context.Context, w *worker) error {
	return retry(ctx, "waiting for "+w.id, func(context.Context) error {
		if err := c.inspect(); err != nil {
			return final{err}
		}
		if !w.started() {
			return errors.New("it has not started")
		}
		return nil
	})
}

func (c *crew) kill(w *worker) {
	w.Kill()
	w.proxy.Close()
	c.workers = slices.DeleteFunc(c.workers, func(other *worker) bool { return other == w })
}

// dismiss stops a worker with SIGTERM, to which it must answer by exiting 0.
func (c *crew) dismiss(ctx context.Context, w *worker) error {
	defer c.kill(w)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := w.Terminate(ctx); err != nil && w.started() {
		return fmt.Errorf("%s: %w", w.id, err)
	}
	return nil
}

// scale hires workers, or dismisses the oldest, until there are n.
func (c *crew) scale(ctx context.Context, n int) (err error) {
	for err == nil && len(c.workers) < n {
		_, err = c.hire()
	}
	for err == nil && len(c.workers) > n {
		err = c.dismiss(ctx, c.workers[0])
	}
	return err
}

// inspect fails if a worker has exited unasked. Only one that never reached a
// server is meant to, and is started again as a supervisor would.
func (c *crew) inspect() error {
	for _, w := range c.workers {
		if !w.Exited() {
			continue
		}
		if !w.neverConnected() {
			return fmt.Errorf("%s has exited by itself", w.id)
		}
		if err := os.Remove(w.Log); err != nil {
			return err
		}
		if err := c.spawn(w); err != nil {
			return err
		}
	}
	return nil
}

// dumpStacks ends every worker so that its log says what it was waiting for.
func (c *crew) dumpStacks(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, long)
	defer cancel()
	for _, w := range c.workers {
		w.Quit(ctx)
	}
}

func (c *crew) close() {
	for len(c.workers) > 0 {
		c.kill(c.workers[0])
	}
}

func (w *worker) started() bool { return w.logged("worker started") }

func (w *worker) neverConnected() bool {
	return !w.started() && (w.logged("is unreachable") || w.logged("cannot connect") || w.logged("reaches no JetStream domain"))
}

func (w *worker) logged(text string) bool {
	log, _ := os.ReadFile(w.Log) // a missing log has no text
	return bytes.Contains(log, []byte(text))
}
