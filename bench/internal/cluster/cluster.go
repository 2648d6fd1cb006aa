//go:build unix

// Package cluster runs NATS servers as real processes on loopback, with
// the means to kill them and to break their clients' connections.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const loopback = "127.0.0.1"

// Cluster is the servers, numbered from 0.
type Cluster struct {
	dir     string
	config  Config
	ports   []ports
	servers []*Process
}

// Start returns once every server takes connections, which is before JetStream
// has a leader. Their stores and logs go into dir.
func Start(ctx context.Context, dir string, config Config) (*Cluster, error) {
	free, err := freePorts(3 * config.Size)
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, config: config, servers: make([]*Process, config.Size)}
	for own := range slices.Chunk(free, 3) {
		c.ports = append(c.ports, ports{own[0], own[1], own[2]})
	}
	if err := c.Revive(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Name is what JetStream calls a server.
func Name(server int) string { return "server-" + strconv.Itoa(server) }

// Size is the number of servers.
func (c *Cluster) Size() int { return len(c.servers) }

// Addresses returns host:port of each server.
func (c *Cluster) Addresses() (addresses []string) {
	for n := range c.Size() {
		addresses = append(addresses, address(c.ports[n].client))
	}
	return addresses
}

// Server returns a server's latest process.
func (c *Cluster) Server(n int) *Process { return c.servers[n] }

// Servers returns the latest process of each.
func (c *Cluster) Servers() []*Process { return c.servers }

// Revive starts the servers that are not running, on their old stores and
// ports, and returns once all take connections.
func (c *Cluster) Revive(ctx context.Context) error {
	for n, p := range c.servers {
		if p == nil || p.Exited() {
			if err := c.spawn(n); err != nil {
				return err
			}
		}
	}
	for n := range c.Size() {
		if err := c.await(ctx, n); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) spawn(n int) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	file, err := c.writeConfig(n)
	if err != nil {
		return err
	}
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), serverVariable+"="+file)
	c.servers[n], err = Spawn(cmd, filepath.Join(c.dir, Name(n)+".log"))
	return err
}

func (c *Cluster) await(ctx context.Context, n int) error {
	for !c.servers[n].Exited() {
		if conn, err := net.Dial("tcp", address(c.ports[n].client)); err == nil {
			return conn.Close()
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", Name(n), context.Cause(ctx))
		}
	}
	return fmt.Errorf("%s did not start: see %s", Name(n), c.servers[n].Log)
}

// Close kills every server.
func (c *Cluster) Close() {
	for _, p := range c.servers {
		if p != nil {
			p.Kill()
		}
	}
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// freePorts picks ports below those that the system hands out by itself, so
// that a server finds its own still free when it starts again.
func freePorts(n int) (free []int, _ error) {
	const lowest, span = 20_000, 12_000
	for range 100 * n {
		port := lowest + rand.IntN(span)
		listener, err := net.Listen("tcp", address(port))
		if err != nil || listener.Close() != nil || slices.Contains(free, port) {
			continue
		}
		if free = append(free, port); len(free) == n {
			return free, nil
		}
	}
	return nil, errors.New("found no free ports on loopback")
}
