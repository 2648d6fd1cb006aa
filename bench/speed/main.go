//go:build unix

// Speed measures jetjoin beside a relay that joins nothing, a hand-written joiner
// and Flink's interval join. It prints Markdown, and its progress on standard error.
//
//	go run ./bench/speed                       # everything but Flink
//	go run ./bench/speed -flink DIR -runs 3    # with Flink, as medians of three runs
//	go run ./bench/speed -flink DIR -sections nexmark -queries q3,q20
//	go run ./bench/speed -sections workloads -workloads far -contenders packed -profiles DIR
//
// DIR is a Flink 2 distribution, or an environment with conda-forge's
// apache-flink package. Flink also needs a JDK on the path.
//
// # Method
//
// NATS runs in processes of its own, on loopback, with file storage. A backlog of
// 8 shards is filled once for each layout, and the contenders take turns to drain
// it through the same consumers. Each is timed from its start, taking leases
// included, to the stamp that JetStream put on its last row, so the end needs no
// close watching. Every row and dead letter's record is then compared, byte for
// byte, with what the input must give, and a difference ends the benchmark.
//
// Records carry their own time, so that the right output does not depend on how
// fast a backlog was filled. Dead letters that fall due before the last row count
// towards jetjoin's time; later ones do not.
//
// The packed contenders and Flink get more records than the others, because they
// need more to reach their pace. Flink reads and writes files, with no broker, and
// its start-up is left out: see package flink.
//
// A rate is the median of the runs. A ratio is the median of the runs' ratios, so
// that it compares measurements that were taken close together.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/bench/internal/cluster"
	"github.com/jetjoin/jetjoin/internal/ops/memory"
)

// bench is one invocation.
type bench struct {
	options
	dir string // holds every temporary file
}

// section prints one table.
type section struct {
	name string
	run  func(*bench, context.Context) error
}

func (s section) String() string { return s.name }

var sections = []section{
	{"rivals", (*bench).rivals},
	{"workloads", (*bench).variants},
	{"nexmark", (*bench).nexmark},
	{"views", (*bench).views},
	{"scaling", (*bench).scaling},
	{"latency", (*bench).latency},
	{"spread", (*bench).spread},
	{"storage", (*bench).storage},
	{"idle", (*bench).idle},
	{"filter", (*bench).filter},
	{"lookup", (*bench).lookup},
	{"load", (*bench).load},
	{"cold", (*bench).cold},
	{"takeover", (*bench).takeover},
	{"growth", (*bench).growth},
	{"feeder", (*bench).feeder},
	{"once", (*bench).once},
}

func main() {
	cluster.ServeIfAsked()
	log.SetFlags(log.Ltime)
	memory.Pace() // as worker run does, and here for the rivals too
	options, err := parseOptions()
	if err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(2)
	}
	if err := run(options); err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(1)
	}
}

func run(options options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	dir, err := os.MkdirTemp("", "jetjoin-speed-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	start := time.Now()
	fmt.Printf("%s, %d cores for servers and clients together, %s/%s, %s, nats-server %s. Runs: %d.\n",
		hardware(), runtime.GOMAXPROCS(0), runtime.GOOS, runtime.GOARCH, runtime.Version(), server.VERSION, options.runs)
	b := &bench{options, dir}
	for _, s := range b.sections {
		err := s.run(b, ctx)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			return fmt.Errorf("%s: %w", s, err)
		}
	}
	log.Printf("done in %s", time.Since(start).Round(time.Second))
	return nil
}
