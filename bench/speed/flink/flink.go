// Package flink times queries in Flink SQL, with JSON files in and out, no broker and
// no checkpoints.
//
// One JVM runs three jobs: the whole input to warm the compiler up, the first line of
// each file, and the whole input again. Flink's time is its own figure for the third
// job less that for the second, so neither starting the JVM, nor planning, nor deploying
// a job counts against it.
package flink

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jetjoin/jetjoin/bench/speed/workload"
)

//go:embed Jobs.java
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

// Run returns how long a query took on some files, having checked its rows. It works in a
// temporary directory under parentDir.
func (lib Installation) Run(ctx context.Context, parentDir string, q Query, input Files, rows workload.Checker) (time.Duration, error) {
	dir, err := os.MkdirTemp(parentDir, "flink-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	in := func(name string) string { return filepath.Join(dir, name) }
	least := Files(in("least"))
	err = errors.Join(
		input.copyFirstLines(least, q.Tables),
		os.WriteFile(in("Jobs.java"), program, 0o600),
		os.WriteFile(in("settings"), []byte(q.settings()), 0o600),
		os.WriteFile(in("warm-up.sql"), []byte(q.script(input, in("warm-up-rows"))), 0o600),
		os.WriteFile(in("least.sql"), []byte(q.script(least, in("least-rows"))), 0o600),
		os.WriteFile(in("whole.sql"), []byte(q.script(input, in("rows"))), 0o600),
	)
	if err != nil {
		return 0, err
	}
	output, err := lib.java(ctx, dir, in("Jobs.java"), in("settings"), in("warm-up.sql"), in("least.sql"), in("whole.sql"))
	if err != nil {
		return 0, err
	}
	var warmUp, empty, whole int64
	if _, err := fmt.Sscan(output, &warmUp, &empty, &whole); err != nil {
		return 0, fmt.Errorf("reading the jobs' times from %q: %w", output, err)
	}
	if whole <= empty {
		return 0, fmt.Errorf("the job took %d ms and an empty one %d ms: give it more records", whole, empty)
	}
	if err := readRows(in("rows"), rows.AddLines); err != nil {
		return 0, err
	}
	return time.Duration(whole-empty) * time.Millisecond, rows.Complete()
}

// java runs a program with Flink's jars, and returns what it printed.
func (lib Installation) java(ctx context.Context, tempDir string, args ...string) (string, error) {
	java := exec.CommandContext(ctx, "java",
		"-XX:+UseParallelGC", "-XX:InitialRAMPercentage=25", // for throughput, with no heap to grow
		"-XX:-UsePerfData", "-Djava.io.tmpdir="+tempDir, // so that it leaves nothing elsewhere
		"--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-cp", filepath.Join(string(lib), "*"))
	java.Args = append(java.Args, args...)
	var complaints bytes.Buffer
	java.Stderr = &complaints
	output, err := java.Output()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, &complaints)
	}
	return string(output), nil
}
