// Package connect connects to NATS with the flags and variables of the nats CLI.
package connect

import (
	"os"

	"github.com/spf13/pflag"
)

// Flags say how to reach and log in to a server.
type Flags struct {
	server, context        string
	creds, nkey            string
	user, password, token  string
	tlsCert, tlsKey, tlsCA string
	tlsFirst               bool
	domain, inboxPrefix    string
}

type textFlag struct {
	value                        *string
	name, short, variable, usage string
}

func (f *Flags) textFlags() []textFlag {
	return []textFlag{
		{&f.server, "server", "s", "NATS_URL", "NATS server `URLs`, with commas between; 127.0.0.1:4222 by default"},
		{&f.context, "context", "", "NATS_CONTEXT", "`name` of a context of the nats CLI"},
		{&f.creds, "creds", "", "NATS_CREDS", "credentials `file`"},
		{&f.nkey, "nkey", "", "NATS_NKEY", "nkey seed `file`"},
		{&f.user, "user", "", "NATS_USER", "user `name`"},
		{&f.password, "password", "", "NATS_PASSWORD", "the user's `password`"},
		{&f.token, "token", "", "NATS_TOKEN", "login `token`"},
		{&f.tlsCert, "tlscert", "", "NATS_CERT", "TLS client certificate `file`"},
		{&f.tlsKey, "tlskey", "", "NATS_KEY", "TLS client key `file`"},
		{&f.tlsCA, "tlsca", "", "NATS_CA", "TLS certificate authority `file`"},
		{&f.domain, "js-domain", "", "", "JetStream `domain`"},
		{&f.inboxPrefix, "inbox-prefix", "", "", "`prefix` of reply subjects"},
	}
}

// Register adds the flags to a set. Variables are read only on connecting: as
// defaults, their secrets would show in the help.
func (f *Flags) Register(set *pflag.FlagSet) {
	for _, flag := range f.textFlags() {
		if flag.variable != "" {
			flag.usage += " ($" + flag.variable + ")"
		}
		set.StringVarP(flag.value, flag.name, flag.short, "", flag.usage)
	}
	set.BoolVar(&f.tlsFirst, "tlsfirst", false, "do the TLS handshake before the server's greeting")
}

// Given reports whether any of the flags was used.
func (f *Flags) Given() bool { return *f != Flags{} }

func (f Flags) withVariables() Flags {
	for _, flag := range f.textFlags() {
		if *flag.value == "" {
			*flag.value = os.Getenv(flag.variable)
		}
	}
	return f
}
