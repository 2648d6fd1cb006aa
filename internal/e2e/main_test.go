// Package e2e tests the built worker and feeder programs as a user runs them.
package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

// bin is the directory of the two programs.
var bin string

// afterTests ends whatever the tests have started to share.
var afterTests = func() {}

func TestMain(m *testing.M) {
	testkit.MostlyWaiting()
	var err error
	if bin, err = os.MkdirTemp("", "jetjoin-bin-"); err != nil {
		panic(err)
	}
	code := 1
	if out, err := exec.Command("go", "build", "-o", bin+string(filepath.Separator), "../../cmd/...").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building the programs: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	afterTests()
	os.RemoveAll(bin)
	os.Exit(code)
}

// process is a run of worker or feeder.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr testkit.Buffer
}

// command prepares a program with none of the user's NATS settings, in a home
// directory of its own. The test's end kills it.
func command(t *testing.T, program string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*testkit.Patience)
	p := &process{t: t, cmd: exec.CommandContext(ctx, filepath.Join(bin, program), args...)}
	home := t.TempDir()
	p.cmd.Env = []string{"HOME=" + home, "TMPDIR=" + home}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait() // it may have been waited for, or never started
		if t.Failed() {
			t.Logf("%s %s wrote:\n%s", program, strings.Join(args, " "), &p.stderr)
		}
	})
	return p
}

func (p *process) start() *process {
	p.t.Helper()
	testkit.Must(p.t, p.cmd.Start())
	return p
}

// exits waits for the program to end, and checks its exit code.
func (p *process) exits(want int) *process {
	p.t.Helper()
	if err := p.cmd.Wait(); !errors.As(err, new(*exec.ExitError)) {
		testkit.Must(p.t, err)
	}
	if got := p.cmd.ProcessState.ExitCode(); got != want {
		p.t.Fatalf("%v: exit code %d, want %d", p.cmd.Args, got, want)
	}
	return p
}

// terminate sends SIGTERM and expects a clean exit.
func (p *process) terminate() {
	p.t.Helper()
	testkit.Must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	p.exits(0)
}

// kill sends SIGKILL.
func (p *process) kill() {
	p.t.Helper()
	testkit.Must(p.t, p.cmd.Process.Kill())
	p.exits(-1)
}

// says checks that standard error has each of the phrases.
func (p *process) says(phrases ...string) *process {
	p.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(p.stderr.String(), phrase) {
			p.t.Errorf("%v did not say %q", p.cmd.Args, phrase)
		}
	}
	return p
}

// lines returns the lines of standard output.
func (p *process) lines() []string {
	return strings.FieldsFunc(p.stdout.String(), func(r rune) bool { return r == '\n' })
}

// site is a join on a server, with its file on disk.
type site struct {
	*testkit.Fixture
	t    *testing.T
	file string
}

func newSite(t *testing.T, joinFile string) site {
	t.Helper()
	return site{testkit.New(t, joinFile), t, writeFile(t, "join.yaml", joinFile)}
}

// command prepares a subcommand that is given the site's join file and server.
func (s site) command(program, subcommand string, args ...string) *process {
	s.t.Helper()
	return command(s.t, program, append([]string{subcommand, "-c", s.file, "-s", s.Server.ClientURL()}, args...)...)
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testkit.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
