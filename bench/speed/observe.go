//go:build unix

package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/bench/internal/profile"
)

// usage is what a process has consumed.
type usage struct {
	cpu           time.Duration
	residentBytes int
}

// spent is the CPU time of a span. It is zero where it cannot be measured.
type spent struct{ wall, client, servers time.Duration }

// share returns the client's and the servers' shares of a core.
func (s spent) share() (client, servers float64) {
	return s.client.Seconds() / s.wall.Seconds(), s.servers.Seconds() / s.wall.Seconds()
}

// settle comes before a timed span, so that no contender pays for the garbage or the
// unwritten pages made before it.
func settle() {
	syscall.Sync()
	runtime.GC()
}

// begin starts a timed span of a client that runs in this process. stop leaves what it took in h.spent.
func (h *heat) begin() (start time.Time, stop func(), _ error) {
	settle()
	end, err := h.observe(os.Getpid(), profile.Start, h.cluster.Servers())
	if err != nil {
		return start, nil, err
	}
	return time.Now(), sync.OnceFunc(func() {
		if h.spent, err = end(); err != nil {
			log.Print(err) // the span's own time is still good
		}
	}), nil
}

// profiler starts a profile of some process.
type profiler func(path string) (stop func() error, _ error)

func profilerOf(p *cluster.Process) profiler {
	return func(path string) (func() error, error) { return profile.Ask(p.Input, path) }
}

// observe meters a client and some servers until end is called. With -profiles it profiles
// them too, though not a client whose profiler is nil.
func (h *heat) observe(client int, ofClient profiler, servers []*cluster.Process) (end func() (spent, error), _ error) {
	profilers := map[string]profiler{"": ofClient}
	var pids []int
	for n, server := range servers {
		pids, profilers["."+cluster.Name(n)] = append(pids, server.ID()), profilerOf(server)
	}
	var stops []func() error
	for suffix, start := range profilers {
		if h.profiles != "" && start != nil {
			stop, err := start(filepath.Join(h.profiles, h.label+suffix+".prof"))
			if err != nil {
				return nil, err
			}
			stops = append(stops, stop)
		}
	}
	start, clientCPU, serversCPU := time.Now(), meter(client), meter(pids...)
	return func() (spent, error) {
		s := spent{wall: time.Since(start)}
		errs := []error{clientCPU(&s.client), serversCPU(&s.servers)}
		for _, stop := range stops {
			errs = append(errs, stop())
		}
		return s, errors.Join(errs...)
	}, nil
}

// meter returns a function that tells how much CPU time some processes have used since.
func meter(pids ...int) func(used *time.Duration) error {
	total := func() (cpu time.Duration, _ error) {
		for _, pid := range pids {
			used, err := readUsage(pid)
			if err != nil && !errors.Is(err, errors.ErrUnsupported) {
				return 0, err
			}
			cpu += used.cpu
		}
		return cpu, nil
	}
	before, errBefore := total()
	return func(used *time.Duration) error {
		after, err := total()
		*used = after - before
		return errors.Join(errBefore, err)
	}
}
