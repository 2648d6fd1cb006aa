package cluster

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strconv"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/embedded"
)

const (
	loopback = "127.0.0.1"
	// configVariable holds a child's config as JSON.
	configVariable = "JETJOIN_SPEED_SERVER"
)

type config struct {
	Index  int
	Store  string
	Routes []int // each server's port for the others
}

type process struct {
	cmd *exec.Cmd
	url string
}

func spawn(c config) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: exec.Command(self)}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), configVariable+"="+string(encoded)), os.Stderr
	// The child ends when this pipe closes, so it cannot outlive even a killed parent.
	if _, err := p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	if _, err := fmt.Fscanln(output, &p.url); err != nil {
		p.kill()
		return nil, fmt.Errorf("server %d gave no address: %w", c.Index, err)
	}
	return p, nil
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	_ = p.cmd.Wait()
}

// ServeIfChild returns at once, unless this process was started by [Start]. Then
// it is a NATS server until it exits.
func ServeIfChild() {
	encoded, isChild := os.LookupEnv(configVariable)
	if !isChild {
		return
	}
	if err := serve(encoded); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(encoded string) error {
	var c config
	if err := json.Unmarshal([]byte(encoded), &c); err != nil {
		return err
	}
	s, err := embedded.Start(embedded.Config{Listen: loopback + ":0", Store: c.Store, Tune: c.joinPeers})
	if err != nil {
		return err
	}
	fmt.Println(s.ClientURL())
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func (c config) joinPeers(options *server.Options) {
	if len(c.Routes) == 1 {
		return
	}
	options.ServerName = "server" + strconv.Itoa(c.Index)
	options.Cluster = server.ClusterOpts{Name: "speed", Host: loopback, Port: c.Routes[c.Index]}
	for _, port := range c.Routes {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats", Host: net.JoinHostPort(loopback, strconv.Itoa(port))})
	}
}
