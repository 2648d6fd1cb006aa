// Package cluster runs NATS servers on loopback, each in a process of its own
// that is a copy of the calling program.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Cluster is one server, or several that replicate to each other.
type Cluster struct {
	servers []*process
	dir     string
}

// Start returns once JetStream can hold a stream on every server. The program's
// main must begin with [ServeIfChild].
func Start(ctx context.Context, parentDir string, size int) (_ *Cluster, err error) {
	c := &Cluster{}
	if c.dir, err = os.MkdirTemp(parentDir, "nats-"); err != nil {
		return nil, err
	}
	if err := c.start(ctx, size); err != nil {
		c.Close()
		return nil, fmt.Errorf("starting NATS: %w", err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, size int) error {
	routes, err := freePorts(size)
	if err != nil {
		return err
	}
	for i := range size {
		server, err := spawn(config{Index: i, Store: filepath.Join(c.dir, strconv.Itoa(i)), Routes: routes})
		if err != nil {
			return err
		}
		c.servers = append(c.servers, server)
	}
	return c.awaitQuorum(ctx)
}

// awaitQuorum places a stream, because a leader is elected before it knows all its peers.
func (c *Cluster) awaitQuorum(ctx context.Context) error {
	js, err := c.Connect()
	if err != nil {
		return err
	}
	defer js.Conn().Close()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		try, cancel := context.WithTimeout(ctx, time.Second)
		_, err := js.CreateStream(try, jetstream.StreamConfig{Name: "PROBE", Replicas: c.Size()})
		cancel()
		if err == nil {
			return js.DeleteStream(ctx, "PROBE")
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

// Size is the number of servers.
func (c *Cluster) Size() int { return len(c.servers) }

// URL is the address of the first server.
func (c *Cluster) URL() string { return c.servers[0].url }

// Connect returns a new connection. Close it with Conn().Close.
func (c *Cluster) Connect() (jetstream.JetStream, error) {
	nc, err := nats.Connect(c.URL(), nats.MaxReconnects(-1))
	if err != nil {
		return nil, err
	}
	return jetstream.New(nc, jetstream.WithDefaultTimeout(30*time.Second))
}

// Close ends the servers and deletes what they stored.
func (c *Cluster) Close() {
	for _, server := range c.servers {
		server.kill()
	}
	_ = os.RemoveAll(c.dir) // it only frees the disk sooner than the parent directory's removal
}

// freePorts finds ports ahead of their use, because each server must be told the others'.
func freePorts(n int) (ports []int, _ error) {
	for range n {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
