package connect

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
	"golang.org/x/net/proxy"
)

// commaInLogin matches what is either two servers, or one with a comma in its password.
var commaInLogin = regexp.MustCompile(`(^|,)[^,@]+,[^,/]*@`)

// servers returns the servers' URLs, and their hosts without the secrets that a URL
// may hold. It returns no hosts if one of them may be a piece of a secret.
func (s settings) servers() (urls, hosts []string, err error) {
	for server := range strings.SplitSeq(strings.ReplaceAll(s.server.value, " ", ""), ",") {
		if server = strings.TrimSpace(server); server == "" {
			continue
		}
		urls = append(urls, server)
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, ok := parseURL(server)
		if !ok {
			return nil, nil, s.server.errorf("has a server URL that is not valid: use nats://host:port, and percent-encode any symbols in a password")
		}
		hosts = append(hosts, u.Host)
	}
	if urls == nil {
		return []string{nats.DefaultURL}, []string{strings.TrimPrefix(nats.DefaultURL, "nats://")}, nil
	}
	if commaInLogin.MatchString(s.server.value) {
		return urls, nil, nil
	}
	return urls, hosts, nil
}

// parseURL accepts a URL whose host is safe to show, and to look up.
func parseURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	// An @ past the host means that a symbol in the password has cut it short.
	return u, err == nil && !strings.Contains(u.Opaque+u.Path+u.RawQuery+u.Fragment, "@") && !secretShape.MatchString(u.Host)
}

// secure is the option that sets up TLS.
func (s settings) secure(o *nats.Options) error {
	if s.cert.given() && s.key.given() {
		cert, err := s.cert.file()
		if err != nil {
			return err
		}
		key, err := s.key.file()
		if err != nil {
			return err
		}
		if err := nats.ClientCert(cert, key)(o); err != nil {
			return s.cert.errorf("and its key cannot be used: %w", err)
		}
	}
	if s.ca.given() {
		ca, err := s.ca.file()
		if err != nil {
			return err
		}
		if err := nats.RootCAs(ca)(o); err != nil {
			return s.ca.errorf("cannot be used: %w", err)
		}
	}
	if s.tlsFirst {
		return nats.TLSHandshakeFirst()(o)
	}
	return nil
}

// dialer is the option that dials through a context's proxy.
func (s settings) dialer(o *nats.Options) error {
	if !s.socksProxy.given() {
		return nil
	}
	if u, ok := parseURL(s.socksProxy.value); ok {
		if dialer, err := proxy.FromURL(u, proxy.Direct); err == nil {
			o.CustomDialer = dialer
			return nil
		}
	}
	return s.socksProxy.errorf("is not valid: use socks5://host:port, and percent-encode any symbols in a password")
}
