//go:build unix

package cluster

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Process is a child process. Whoever starts one must Kill it in the end.
type Process struct {
	// Log is the file that its output is appended to.
	Log string
	// Input is its standard input. A server ends when that closes, so it cannot outlive even a killed parent.
	Input io.Writer

	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set before exited is closed
}

// Spawn starts a command, with its output going to the file log.
func Spawn(cmd *exec.Cmd, log string) (*Process, error) {
	file, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{Log: log, Input: input, cmd: cmd, exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// ID is the process's id.
func (p *Process) ID() int { return p.cmd.Process.Pid }

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill returns once the process is gone, frozen or not.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Terminate sends SIGTERM, and returns an error unless the process then exits 0.
func (p *Process) Terminate(ctx context.Context) error {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
		return p.err
	case <-ctx.Done():
		return errors.Join(errors.New("it is still running after SIGTERM"), context.Cause(ctx))
	}
}

// Quit has a Go program log its goroutines and exit, and waits for that until ctx ends.
func (p *Process) Quit(ctx context.Context) {
	p.Signal(syscall.SIGQUIT)
	select {
	case <-p.exited:
	case <-ctx.Done():
	}
}

// Exited reports whether the process is gone.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// CPUTime returns how much processor time an exited process took.
func (p *Process) CPUTime() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// PeakMemory returns the most resident bytes that an exited process ever had.
func (p *Process) PeakMemory() int64 {
	peak := int64(p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // it is int32 on some systems
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
