package connect

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/natscontext"
)

// ErrIncomplete is returned for a flag that is given without its companion.
var ErrIncomplete = errors.New("the connection flags are incomplete")

// Connect returns a connection that, once made, reconnects for ever. Close it
// with Conn().Close. No error and no log line shows a secret.
func (f *Flags) Connect(logger *slog.Logger) (jetstream.JetStream, error) {
	all := f.withVariables()
	options, err := all.options()
	if err != nil {
		return nil, err
	}
	// This runs last, when a context has had its say about the servers.
	var hosts []string
	options = append(append(options, Lasting(logger)...), func(o *nats.Options) (err error) {
		if all.server != "" {
			o.Servers = strings.Split(strings.ReplaceAll(all.server, " ", ""), ",")
		}
		hosts, err = hostsOf(o.Servers)
		return err
	})

	var nc *nats.Conn
	var context natscontext.Settings
	if all.context != "" || all.server == "" && selectedContext() {
		nc, context, err = natscontext.Connect(all.context, options...)
	} else {
		nc, err = nats.Connect(nats.DefaultURL, options...)
	}
	if err != nil {
		return nil, describe(err, hosts)
	}
	switch domain := cmp.Or(all.domain, context.JSDomain); {
	case domain != "":
		return jetstream.NewWithDomain(nc, domain)
	case context.JSAPIPrefix != "":
		return jetstream.NewWithAPIPrefix(nc, context.JSAPIPrefix)
	default:
		return jetstream.New(nc)
	}
}

// selectedContext reports whether "nats context select" has been used.
func selectedContext() bool {
	home, _ := os.UserHomeDir() // without one there is no selection
	_, err := os.Stat(filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "nats", "context.txt"))
	return err == nil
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
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				logger.Warn("disconnected from NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(nc *nats.Conn) { logger.Info("reconnected to NATS", "server", nc.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			logger.Warn("NATS reports an error", "error", err)
		}),
	}
}

func (f *Flags) options() (options []nats.Option, err error) {
	switch {
	case (f.tlsCert == "") != (f.tlsKey == ""):
		return nil, fmt.Errorf("%w: --tlscert and --tlskey go together", ErrIncomplete)
	case f.password != "" && f.user == "":
		return nil, fmt.Errorf("%w: a password needs --user", ErrIncomplete)
	case f.password != "":
		options = append(options, nats.UserInfo(f.user, f.password))
	case f.user != "" || f.token != "": // to the nats CLI, a user alone is a token
		options = append(options, nats.Token(cmp.Or(f.token, f.user)))
	}
	// These files' names are not repeated: people pass the secret itself by mistake.
	for flag, path := range map[string]string{"--creds": f.creds, "--nkey": f.nkey, "--tlskey": f.tlsKey} {
		if _, err := os.Stat(path); path != "" && err != nil {
			return nil, fmt.Errorf("%s must name a file: %w", flag, errors.Unwrap(err))
		}
	}
	if f.nkey != "" {
		option, err := nats.NkeyOptionFromSeed(f.nkey)
		if err != nil {
			return nil, fmt.Errorf("--nkey: %w", err)
		}
		options = append(options, option)
	}
	add := func(wanted bool, option nats.Option) {
		if wanted {
			options = append(options, option)
		}
	}
	add(f.creds != "", nats.UserCredentials(f.creds))
	add(f.tlsCert != "", nats.ClientCert(f.tlsCert, f.tlsKey))
	add(f.tlsCA != "", nats.RootCAs(f.tlsCA))
	add(f.tlsFirst, nats.TLSHandshakeFirst())
	add(f.inboxPrefix != "", nats.CustomInboxPrefix(f.inboxPrefix))
	return options, nil
}

// hostsOf returns the servers without the secrets that their URLs may hold.
func hostsOf(servers []string) (hosts []string, err error) {
	for _, server := range servers {
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(server)
		// An @ past the host means that a symbol in the password has cut it short.
		if err != nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return nil, errors.New("a server URL is not valid: use nats://host:port, and percent-encode any symbols in a password")
		}
		hosts = append(hosts, u.Host)
	}
	return hosts, nil
}

func describe(err error, hosts []string) error {
	if hosts == nil {
		return fmt.Errorf("cannot connect to NATS: %w", err)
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
