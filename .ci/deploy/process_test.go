package deploy

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// process is a program that runs in the background until its test ends.
type process struct {
	name    string
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

func start(t *testing.T, name string, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{name: name, cmd: cmd, logPath: filepath.Join(t.TempDir(), "log"), exited: make(chan struct{})}
	log, err := os.Create(p.logPath)
	must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	// A test that times out runs no cleanup.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, cmd.Start())
	go func() {
		_ = cmd.Wait() // stop reads the result from ProcessState
		close(p.exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have exited
		<-p.exited
		if log := p.log(); t.Failed() {
			t.Logf("the end of the log of %s:\n%s", name, log[max(0, len(log)-3000):])
		}
	})
	return p
}

func (p *process) log() string {
	data, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// await waits for a check to pass, and gives up at once if the process exits.
func (p *process) await(t *testing.T, check func() error) {
	t.Helper()
	eventually(t, p.name, func() error {
		select {
		case <-p.exited:
			return fatal{errors.New(p.cmd.ProcessState.String())}
		default:
			return check()
		}
	})
}

// stop sends SIGTERM, and wants a clean exit before an engine would send SIGKILL.
func (p *process) stop(t *testing.T, grace time.Duration) {
	t.Helper()
	must(t, p.cmd.Process.Signal(syscall.SIGTERM))
	select {
	case <-p.exited:
	case <-time.After(grace):
		t.Fatalf("%s outlived its grace period of %v", p.name, grace)
	}
	if !p.cmd.ProcessState.Success() {
		t.Fatalf("%s after SIGTERM: %v", p.name, p.cmd.ProcessState)
	}
}

var portsGiven = map[int]bool{}

// freeAddress returns a loopback address. Its port lies below those that Linux
// gives to outgoing connections, so it stays free while its server restarts.
func freeAddress() string {
	for {
		port := 20000 + rand.N(12000)
		if portsGiven[port] {
			continue
		}
		portsGiven[port] = true
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			listener.Close()
			return listener.Addr().String()
		}
	}
}

// get returns the body of a 200 response.
func get(url string) (string, error) {
	response, err := (&http.Client{Timeout: 10 * time.Second}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
