//go:build unix

// Speed measures jetjoin beside relays that join nothing, a hand-written joiner, Flink
// and the last release. It prints Markdown, and its progress on standard error.
// Run it inside the repository, because it builds workers from the source and from git history.
//
//	go run ./bench/speed                       # everything but Flink
//	go run ./bench/speed -sections rivals -contenders streams,streams-relay -runs 5
//	go run ./bench/speed -flink DIR -runs 3    # with Flink, as medians of three runs
//	go run ./bench/speed -flink DIR -sections nexmark -queries q3,q20
//	go run ./bench/speed -sections latency -rates 200 -replicas 1 -profiles out
//
// DIR is a Flink 2 distribution, or an environment with conda-forge's
// apache-flink package. Flink also needs a JDK on the path.
//
// # Method
//
// NATS runs in processes of its own, on loopback, with file storage. A join has 8 shards.
// A record has 100 bytes, of which 45 are random letters, and two records make a row.
// Records carry their own time, so that the right output does not depend on how fast they came.
// Every row and dead letter's record is compared, byte for byte, with what the input
// must give, and a difference ends the benchmark.
//
// The programs that are compared take turns. A figure is the median of the runs. A ratio is the
// median of the runs' ratios, so that it compares measurements that were taken close together.
//
// With -profiles, each timed span leaves a CPU profile of the client and of each server.
//
// # Throughput
//
// A backlog is filled once, and each contender drains it. A contender is timed from its
// start, taking leases included, to the stamp that JetStream put on its last row. Dead
// letters that fall due before the last row count towards jetjoin's time, and later ones do not.
//
//   - streams is jetjoin on the path that users take. It reads two streams with from, one record a
//     message, and is timed to the last row in the stream behind output.subject, one row a message.
//     These three streams have the server's default settings, and the target is made anew for each run.
//   - streams-relay reads the same two streams without acks. It publishes as many rows of the
//     same size to the same target, asynchronously, each with an id and a key. It stores nothing else.
//   - unpacked has no from and no output.subject. Its records are in the shards' logs, one
//     a message, and its rows end in the join's output stream, one a message.
//   - relay reads and acks those logs, and commits as many rows in full atomic batches.
//   - hand-written joins those logs with encoding/json and a map, and waits for each row to be stored.
//   - packed is unpacked with 100 records or rows in a message, and routed-packed is packed with from.
//   - flink reads and writes files, with no broker, and its start-up is left out: see package flink.
//
// The packed contenders and Flink get more records than the others, because they need more to reach their pace.
//
// # The other measures of the users' path
//
// These sections run the worker program, and all but spread run the release's too. CPU time is
// read from /proc, and leaves out the process that publishes and checks.
//
//   - latency publishes on a fixed schedule. It times each row from the publishing of its
//     last record to its arrival at a consumer of the target, after half a second of warm-up.
//   - spread starts four workers, and waits until no job has moved for 1.5 s. It then publishes faster than they
//     can join, and gives each worker's share of their CPU time up to the last row.
//   - storage counts every message that is published to the logs, the output stream and the snapshots, at the size that
//     it has in a file store. It adds the target's size, and divides by the bytes of the records.
//   - idle gives one worker many joins. Each makes a row, rests for 12 s, is measured, and must then make another row.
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
