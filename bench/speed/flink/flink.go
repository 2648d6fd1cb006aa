// Package flink times queries in Flink SQL, with JSON files in and out, no broker and
// no checkpoints.
//
// Each query has a JVM of its own, which first runs it on the whole input to warm the compiler up.
// A run is then two jobs: the first line of each file, and the whole input. Flink's time is its own
// figure for the second job less that for the first, so neither starting the JVM, nor planning,
// nor deploying a job counts against it.
package flink

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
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

// Session is a JVM that is warmed up for one query on some files. It idles between runs.
type Session struct {
	query Query
	input Files
	dir   string

	java       *exec.Cmd
	scripts    io.Writer
	times      *bufio.Reader
	complaints bytes.Buffer
}

// Start returns a session that works in a temporary directory under parentDir. Whoever starts one must Close it.
func (lib Installation) Start(ctx context.Context, parentDir string, q Query, input Files) (_ *Session, err error) {
	s := &Session{query: q, input: input}
	if s.dir, err = os.MkdirTemp(parentDir, "flink-"); err != nil {
		return nil, err
	}
	s.java = exec.CommandContext(ctx, "java",
		"-XX:+UseParallelGC", "-XX:InitialRAMPercentage=25", // for throughput, with no heap to grow
		"-XX:-UsePerfData", "-Djava.io.tmpdir="+s.dir, // so that it leaves nothing elsewhere
		"--add-opens=java.base/java.util=ALL-UNNAMED", "--add-opens=java.base/java.lang=ALL-UNNAMED",
		"-cp", filepath.Join(string(lib), "*"), s.path("Jobs.java"), s.path("settings"))
	s.java.Stderr = &s.complaints
	scripts, errIn := s.java.StdinPipe()
	times, errOut := s.java.StdoutPipe()
	s.scripts, s.times = scripts, bufio.NewReader(times)
	err = errors.Join(errIn, errOut,
		input.copyFirstLines(Files(s.path("least")), q.Tables),
		os.WriteFile(s.path("Jobs.java"), program, 0o600),
		os.WriteFile(s.path("settings"), []byte(q.settings()), 0o600),
	)
	if err == nil {
		err = s.java.Start()
	}
	if err == nil {
		_, err = s.job(input)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) path(name string) string { return filepath.Join(s.dir, name) }

// Run returns how long the query took, having checked its rows.
func (s *Session) Run(rows workload.Checker) (time.Duration, error) {
	empty, err := s.job(Files(s.path("least")))
	if err != nil {
		return 0, err
	}
	whole, err := s.job(s.input)
	if err != nil {
		return 0, err
	}
	if whole <= empty {
		return 0, fmt.Errorf("the job took %s and an empty one %s: give it more records", whole, empty)
	}
	if err := readRows(s.path("rows"), rows.AddLines); err != nil {
		return 0, err
	}
	return whole - empty, rows.Complete()
}

// job runs the query on some files, and returns Flink's own time for that. Its rows replace the last job's.
func (s *Session) job(input Files) (time.Duration, error) {
	script, rows := s.path("job.sql"), s.path("rows")
	if err := errors.Join(os.RemoveAll(rows), os.WriteFile(script, []byte(s.query.script(input, rows)), 0o600)); err != nil {
		return 0, err
	}
	var milliseconds int64
	_, err := fmt.Fprintln(s.scripts, script)
	if err == nil {
		_, err = fmt.Fscanln(s.times, &milliseconds)
	}
	if err != nil {
		s.Close()
		return 0, fmt.Errorf("waiting for the job's time: %w\n%s", err, &s.complaints)
	}
	return time.Duration(milliseconds) * time.Millisecond, nil
}

// Close ends the JVM, and removes the session's directory. It may be called again.
func (s *Session) Close() {
	if s.java.Process != nil {
		_, _ = s.java.Process.Kill(), s.java.Wait() // they say only that it has ended
	}
	_ = os.RemoveAll(s.dir) // it only frees the disk sooner than the parent directory's removal
}
