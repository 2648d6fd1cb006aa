//go:build unix

package cluster

import (
	"net"
	"slices"
	"sync"
	"time"
)

// Proxy is one client's way into the cluster, which can be made to fail.
type Proxy struct {
	listener net.Listener
	servers  []string
	running  sync.WaitGroup

	mu      sync.Mutex
	changed sync.Cond
	held    Direction
	delay   time.Duration
	conns   map[net.Conn]bool
}

// Direction is a set of the ways that bytes go.
type Direction uint8

// The two ways through a proxy.
const (
	Requests Direction = 1 << iota
	Replies
)

// Proxy returns a proxy that leads to the first server that is up, counting
// round from the given one.
func (c *Cluster) Proxy(first int) (*Proxy, error) {
	servers := c.Addresses()
	return newProxy(slices.Concat(servers[first%c.Size():], servers[:first%c.Size()]))
}

func newProxy(servers []string) (*Proxy, error) {
	listener, err := net.Listen("tcp", address(0))
	if err != nil {
		return nil, err
	}
	p := &Proxy{listener: listener, servers: servers, conns: map[net.Conn]bool{}}
	p.changed.L = &p.mu
	p.running.Go(p.accept)
	return p, nil
}

// URL is where the client connects.
func (p *Proxy) URL() string { return "nats://" + p.listener.Addr().String() }

// Hold makes a black hole of the given directions, and of no others. What it
// has swallowed arrives late once it is lifted, even if the sender has hung up.
func (p *Proxy) Hold(directions Direction) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.held = directions
	p.changed.Broadcast()
}

// Delay has all bytes take that much longer, each way.
func (p *Proxy) Delay(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = d
}

// Cut closes the open connections, losing what is held, and lifts the hold.
func (p *Proxy) Cut() {
	p.mu.Lock()
	for conn := range p.conns {
		conn.Close()
	}
	clear(p.conns)
	p.mu.Unlock()
	p.Hold(0)
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.listener.Close()
	p.Cut()
	p.running.Wait()
}

func (p *Proxy) accept() {
	defer p.Cut() // a connection may have been on its way in
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		server := p.dial()
		if server == nil {
			client.Close()
			continue
		}
		p.mu.Lock()
		p.conns[client], p.conns[server] = true, true
		p.mu.Unlock()
		p.running.Go(func() { p.pump(client, server, Requests) })
		p.running.Go(func() { p.pump(server, client, Replies) })
	}
}

func (p *Proxy) dial() net.Conn {
	for _, server := range p.servers {
		if conn, err := net.Dial("tcp", server); err == nil {
			return conn
		}
	}
	return nil
}
