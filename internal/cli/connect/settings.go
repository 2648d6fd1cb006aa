package connect

import (
	"cmp"
	"errors"
	"fmt"
)

// ErrUsage is returned for flags that lack a companion, or that exclude each other.
var ErrUsage = errors.New("bad connection flags")

// setting is a value that may be secret, and the flag, variable or field that
// gave it. One that is not given is zero.
type setting struct{ value, origin string }

func (s setting) given() bool { return s.value != "" }

// errorf returns an error that starts with the setting's origin.
func (s setting) errorf(format string, args ...any) error {
	return fmt.Errorf("%s %w", s.origin, fmt.Errorf(format, args...))
}

// settings are all that a connection is made from.
type settings struct {
	server, socksProxy             setting
	creds, nkey, jwt, seed         setting
	user, password, token          setting
	cert, key, ca                  setting
	tlsFirst                       bool
	domain, apiPrefix, inboxPrefix setting
}

// resolve returns the settings in force: flags over variables over a context.
func (f *Flags) resolve() (settings, error) {
	flags := f.settings
	if err := flags.checkExclusive(); err != nil {
		return settings{}, err
	}
	all := f.withVariables()
	var saved settings
	if !all.noContext && (all.context.given() || !all.settings.server.given()) {
		var err error
		if saved, err = loadContext(all.context); err != nil {
			return settings{}, err
		}
	}
	own := all.settings
	if own.user.given() && own.password.given() {
		own.token = setting{}
	} else if own.user.given() { // to the nats CLI, a user alone is a token
		own.user, own.token = setting{}, cmp.Or(own.token, own.user)
	}
	s := own.over(saved)

	// Only one key can sign in. A JWT ranks below every other login, as in the
	// nats CLI, unless a flag gives it.
	switch {
	case flags.jwt.given():
		s.creds, s.nkey = setting{}, setting{}
	case flags.nkey.given(), own.nkey.given() && !own.creds.given():
		s.creds, s.jwt = setting{}, setting{}
	case s.creds.given():
		s.nkey, s.jwt = setting{}, setting{}
	case s.nkey.given(), s.user.given():
		s.jwt = setting{}
	}

	switch {
	case (own.cert.given() || own.key.given()) && s.cert.given() != s.key.given():
		return settings{}, fmt.Errorf("%w: --tlscert and --tlskey go together", ErrUsage)
	case own.password.given() && !s.user.given():
		return settings{}, fmt.Errorf("%w: a password needs --user", ErrUsage)
	case flags.seed.given() && !s.jwt.given():
		return settings{}, fmt.Errorf("%w: --seed needs --jwt; a seed that logs in alone goes in --nkey", ErrUsage)
	}
	return s, nil
}

func (s settings) checkExclusive() error {
	switch {
	case s.domain.given() && s.apiPrefix.given():
		return fmt.Errorf("%w: give --js-domain or --js-api-prefix, not both", ErrUsage)
	case s.creds.given() && s.nkey.given(), s.jwt.given() && (s.creds.given() || s.nkey.given()):
		return fmt.Errorf("%w: give only one of --creds, --nkey and --jwt", ErrUsage)
	}
	return nil
}

// over returns s with its gaps filled from a context.
func (s settings) over(saved settings) settings {
	if s.apiPrefix.given() {
		saved.domain = setting{}
	}
	return settings{
		server:      cmp.Or(s.server, saved.server),
		socksProxy:  cmp.Or(s.socksProxy, saved.socksProxy),
		creds:       cmp.Or(s.creds, saved.creds),
		nkey:        cmp.Or(s.nkey, saved.nkey),
		jwt:         cmp.Or(s.jwt, saved.jwt),
		seed:        cmp.Or(s.seed, saved.seed),
		user:        cmp.Or(s.user, saved.user),
		password:    cmp.Or(s.password, saved.password),
		token:       cmp.Or(s.token, saved.token),
		cert:        cmp.Or(s.cert, saved.cert),
		key:         cmp.Or(s.key, saved.key),
		ca:          cmp.Or(s.ca, saved.ca),
		tlsFirst:    s.tlsFirst || saved.tlsFirst,
		domain:      cmp.Or(s.domain, saved.domain),
		apiPrefix:   cmp.Or(s.apiPrefix, saved.apiPrefix),
		inboxPrefix: cmp.Or(s.inboxPrefix, saved.inboxPrefix),
	}
}
