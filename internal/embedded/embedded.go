// Package embedded runs a NATS server with JetStream inside the process.
package embedded

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Config says where a server listens and stores.
type Config struct {
	// Listen is host:port, with port 0 for a free one. If it is empty, only this
	// process can connect.
	Listen string
	// Store is a directory. If it is empty, a temporary one lasts until Close.
	Store string
	// Tune, if set, may change the server's options before it starts.
	Tune func(*server.Options)
}

// Server is a running server.
type Server struct {
	*server.Server
	temporary string
}

// Start returns once the server takes connections.
func Start(config Config) (_ *Server, err error) {
	options := &server.Options{JetStream: true, StoreDir: config.Store, NoSigs: true, DontListen: config.Listen == ""}
	if config.Listen != "" {
		if options.Host, options.Port, err = SplitAddress(config.Listen); err != nil {
			return nil, err
		}
	}
	s := &Server{}
	if config.Store == "" {
		if s.temporary, err = os.MkdirTemp("", "jetjoin-"); err != nil {
			return nil, fmt.Errorf("making a directory for the embedded NATS server: %w", err)
		}
		options.StoreDir = s.temporary
	}
	if config.Tune != nil {
		config.Tune(options)
	}
	if s.Server, err = server.NewServer(options); err == nil {
		err = s.start()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting the embedded NATS server: %w", err), s.Close())
	}
	return s, nil
}

// SplitAddress reads host:port into what the server's options take.
func SplitAddress(address string) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(address)
	number, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return "", 0, fmt.Errorf("%q is not an address: use host:port, such as 127.0.0.1:4222", address)
	}
	if number == 0 {
		return host, server.RANDOM_PORT, nil
	}
	return host, int(number), nil
}

func (s *Server) start() error {
	failures := make(fatalLog, 1)
	s.SetLogger(failures, false, false)
	s.Start()
	for len(failures) == 0 {
		if s.ReadyForConnections(50 * time.Millisecond) {
			return nil
		}
	}
	return <-failures
}

// Connect returns a connection that bypasses the network. Close it with Conn().Close.
func (s *Server) Connect(options ...nats.Option) (jetstream.JetStream, error) {
	nc, err := nats.Connect("", append(options, nats.InProcessServer(s))...)
	if err != nil {
		return nil, fmt.Errorf("connecting to the embedded NATS server: %w", err)
	}
	return jetstream.New(nc)
}

// Close stops the server and deletes its directory if that was temporary.
func (s *Server) Close() error {
	if s.Server != nil {
		s.Shutdown()
		s.WaitForShutdown()
	}
	return os.RemoveAll(s.temporary)
}

// fatalLog keeps the first fatal error, which the server reports in no other way.
type fatalLog chan error

func (l fatalLog) Fatalf(format string, args ...any) {
	select {
	case l <- fmt.Errorf(format, args...):
	default:
	}
}

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
