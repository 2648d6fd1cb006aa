//go:build unix

package cluster

import (
	"bytes"
	"net"
	"time"
)

// mostChunks are on their way through a pump at once. Then the sender waits.
const mostChunks = 256

type chunk struct {
	data []byte
	due  time.Time
}

// pump copies until from has no more. It outlasts a receiver that has gone, so
// that what that one had sent still gets through the other way.
func (p *Proxy) pump(from, to net.Conn, direction Direction) {
	line := make(chan chunk, mostChunks)
	defer close(line)
	p.running.Go(func() { deliver(line, to) })
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		p.mu.Lock()
		for p.held&direction != 0 {
			p.changed.Wait()
		}
		due := time.Now().Add(p.delay)
		p.mu.Unlock()
		if err != nil {
			return
		}
		line <- chunk{bytes.Clone(buffer[:n]), due}
	}
}

func deliver(line <-chan chunk, to net.Conn) {
	defer to.Close()
	for c := range line {
		time.Sleep(time.Until(c.due))
		_, _ = to.Write(c.data)
	}
}
