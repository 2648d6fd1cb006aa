// Package flink times Flink SQL's interval join on a workload, with JSON files
// in and out, no broker and no checkpoints.
//
// One JVM runs three jobs: a quarter of the workload to warm the compiler up, an
// input with no pairs, and the whole workload. Flink's time is its own figure
// for the third job less that for the second, so neither starting the JVM, nor
// planning, nor deploying a job counts against it.
package flink

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

//go:embed IntervalJoin.java
var program []byte

// Installation is the directory that holds Flink's jars.
type Installation string

// Find looks in home, which is a Flink distribution or a Python environment with
// the apache-flink package.
func Find(home string) (Installation, error) {
	if _, err := exec.LookPath("java"); err != nil {
		return "", fmt.Errorf("running Flink takes a JDK: %w", err)
	}
	for _, lib := range []string{"lib", "lib/python3*/site-packages/pyflink/lib"} {
		if jars, _ := filepath.Glob(filepath.Join(home, lib, "flink-dist*.jar")); len(jars) > 0 {
			return Installation(filepath.Dir(jars[0])), nil
		}
	}
	return "", fmt.Errorf("there is no Flink in %s: it has no lib/flink-dist*.jar", home)
}

// Join returns how long Flink took, having checked its rows.
func (lib Installation) Join(ctx context.Context, parentDir string, w workload.Workload) (time.Duration, error) {
	dir, err := os.MkdirTemp(parentDir, "flink-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	source := filepath.Join(dir, "IntervalJoin.java")
	if err := os.WriteFile(source, program, 0o600); err != nil {
		return 0, err
	}

	cores := runtime.GOMAXPROCS(0)
	java := exec.CommandContext(ctx, "java",
		"-XX:+UseParallelGC", "-XX:InitialRAMPercentage=25", // for throughput, with no heap to grow
		"-XX:-UsePerfData", "-Djava.io.tmpdir="+dir, // so that it leaves nothing elsewhere
		"--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-cp", filepath.Join(string(lib), "*"), source,
		strconv.Itoa(cores), time.Time{}.Add(w.Window()).Format("15:04:05.000"))
	var jobDir string
	for i, input := range []workload.Workload{w.Sized(w.Size() / 4), w.Sized(0), w} {
		jobDir = filepath.Join(dir, strconv.Itoa(i))
		if err := writeInput(jobDir, input, cores); err != nil {
			return 0, err
		}
		java.Args = append(java.Args, jobDir)
	}

	var complaints bytes.Buffer
	java.Stderr = &complaints
	output, err := java.Output()
	if err != nil {
		return 0, fmt.Errorf("%w\n%s", err, &complaints)
	}
	var warmUp, empty, whole int64
	if _, err := fmt.Sscan(string(output), &warmUp, &empty, &whole); err != nil {
		return 0, fmt.Errorf("reading the jobs' times from %q: %w", output, err)
	}
	if whole <= empty {
		return 0, fmt.Errorf("the job took %d ms and an empty one %d ms: give it more records", whole, empty)
	}
	return time.Duration(whole-empty) * time.Millisecond, checkRows(filepath.Join(jobDir, "rows"), w)
}
