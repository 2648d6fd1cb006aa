package testkit

import (
	"bytes"
	"net"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ConnectSlowly returns a connection whose requests take a round trip longer.
func (f *Fixture) ConnectSlowly(roundTrip time.Duration) jetstream.JetStream {
	f.t.Helper()
	nc, err := nats.Connect(f.Server.ClientURL(), nats.SetCustomDialer(slowDialer(roundTrip)))
	Must(f.t, err)
	f.t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	Must(f.t, err)
	return js
}

type slowDialer time.Duration

func (d slowDialer) Dial(network, address string) (net.Conn, error) {
	conn, err := net.Dial(network, address)
	if err != nil {
		return nil, err
	}
	slow := &slowConn{Conn: conn, delay: time.Duration(d), queue: make(chan packet, 1<<12)}
	go slow.deliver()
	return slow, nil
}

// slowConn delays what is written, without holding up the writer.
type slowConn struct {
	net.Conn
	delay  time.Duration
	queue  chan packet
	closed sync.Once
}

type packet struct {
	data []byte
	due  time.Time
}

func (c *slowConn) Write(data []byte) (int, error) {
	c.queue <- packet{bytes.Clone(data), time.Now().Add(c.delay)}
	return len(data), nil
}

func (c *slowConn) Close() error {
	c.closed.Do(func() { c.queue <- packet{} })
	return c.Conn.Close()
}

func (c *slowConn) deliver() {
	for p := <-c.queue; p.data != nil; p = <-c.queue {
		time.Sleep(time.Until(p.due))
		_, _ = c.Conn.Write(p.data) // the reader learns of a broken connection
	}
}
