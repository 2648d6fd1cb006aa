package connect

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/store/catalog"
)

// Connect returns a connection that, once made, reconnects for ever. Close it
// with Conn().Close. No error and no log line shows a secret.
func (f *Flags) Connect(logger *slog.Logger) (jetstream.JetStream, error) {
	s, err := f.resolve()
	if err != nil {
		return nil, err
	}
	options, hosts, err := s.options(logger)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS: %w", err)
	}
	nc, err := options.Connect()
	switch {
	case err != nil:
		return nil, describe(err, hosts)
	case s.domain.given():
		return jetstream.NewWithDomain(nc, s.domain.value)
	case s.apiPrefix.given():
		return jetstream.NewWithAPIPrefix(nc, s.apiPrefix.value)
	default:
		return jetstream.New(nc)
	}
}

func (s settings) options(logger *slog.Logger) (o nats.Options, hosts []string, err error) {
	if err := errors.Join(s.domain.checkPublic(), s.apiPrefix.checkPublic(), s.inboxPrefix.checkPublic()); err != nil {
		return o, nil, err
	}
	o = nats.GetDefaultOptions()
	if o.Servers, hosts, err = s.servers(); err != nil {
		return o, nil, err
	}
	options := append(Lasting(logger), s.login, s.secure, s.dialer)
	if s.inboxPrefix.given() {
		options = append(options, nats.CustomInboxPrefix(s.inboxPrefix.value))
	}
	for _, option := range options {
		if err := option(&o); err != nil {
			return o, nil, err
		}
	}
	return o, hosts, nil
}

// Lasting returns the options of a connection that notices a dead server within
// seconds, and never gives up.
func Lasting(logger *slog.Logger) []nats.Option {
	return []nats.Option{
		nats.Name("jetjoin"),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(200 * time.Millisecond),
		nats.PingInterval(2 * time.Second),
		nats.MaxPingsOutstanding(2),
		// Each read of a join's leases allocates a queue of this length, which has room for those of the most shards.
		// The default would take half a megabyte each time.
		nats.SyncQueueLen(4096),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				logger.Warn("disconnected from NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) { logger.Info("reconnected to NATS", "server", nc.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			logger.Warn("NATS reports an error", "error", catalog.Redact(err))
		}),
	}
}

func describe(err error, hosts []string) error {
	if hosts == nil { // the cause would name them too
		return errors.New("cannot connect to NATS: start each server URL with nats://, and write a comma in a password as %2C")
	}
	where := strings.Join(hosts, ", ")
	_, network := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization):
		return fmt.Errorf("the NATS server at %s refused the login (authorization violation): check the credentials", where)
	case strings.Contains(err.Error(), "tls"):
		return fmt.Errorf("TLS with the NATS server at %s failed: %w", where, err)
	case errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF) || network:
		return fmt.Errorf("the NATS server at %s is unreachable (%w): check that it is running, or name another with --server", where, err)
	default:
		return fmt.Errorf("cannot connect to the NATS server at %s: %w", where, err)
	}
}
