// Package connect connects to NATS with the flags, variables and contexts of the nats CLI.
//
// It reads contexts itself, because the CLI's library for them links the whole NATS server.
//
// An error names the setting at fault and never its value, since people put a
// secret where a file's name belongs.
package connect

import (
	"os"

	"github.com/spf13/pflag"
)

// Flags say how to reach and log in to a server.
type Flags struct {
	settings  settings
	context   setting
	noContext bool
}

type textFlag struct {
	setting                      *setting
	name, short, variable, usage string
}

func (f *Flags) textFlags() []textFlag {
	s := &f.settings
	return []textFlag{
		{&s.server, "server", "s", "NATS_URL", "NATS server `URLs`, with commas between; 127.0.0.1:4222 by default"},
		{&f.context, "context", "", "NATS_CONTEXT", "`name` or file of a context of the nats CLI"},
		{&s.creds, "creds", "", "NATS_CREDS", "credentials `file`"},
		{&s.nkey, "nkey", "", "NATS_NKEY", "nkey seed `file`"},
		{&s.jwt, "jwt", "", "NATS_JWT", "user `JWT`, or its file"},
		{&s.seed, "seed", "", "NATS_SEED", "the `seed` that goes with the JWT, or its file"},
		{&s.user, "user", "", "NATS_USER", "user `name`"},
		{&s.password, "password", "", "NATS_PASSWORD", "the user's `password`"},
		{&s.token, "token", "", "NATS_TOKEN", "login `token`"},
		{&s.cert, "tlscert", "", "NATS_CERT", "TLS client certificate `file`"},
		{&s.key, "tlskey", "", "NATS_KEY", "TLS client key `file`"},
		{&s.ca, "tlsca", "", "NATS_CA", "TLS certificate authority `file`"},
		{&s.domain, "js-domain", "", "", "JetStream `domain`"},
		{&s.apiPrefix, "js-api-prefix", "", "", "subject `prefix` of a JetStream API that another account exports"},
		{&s.inboxPrefix, "inbox-prefix", "", "", "`prefix` of reply subjects"},
	}
}

// Register adds the flags to a set. Variables are read only on connecting: as
// defaults, their secrets would show in the help.
func (f *Flags) Register(set *pflag.FlagSet) {
	for _, flag := range f.textFlags() {
		if flag.variable != "" {
			flag.usage += " ($" + flag.variable + ")"
		}
		set.StringVarP(&flag.setting.value, flag.name, flag.short, "", flag.usage)
	}
	set.BoolVar(&f.settings.tlsFirst, "tlsfirst", false, "do the TLS handshake before the server's greeting")
	set.BoolVar(&f.noContext, "no-context", false, "use no context, whether named or selected")
}

// Given reports whether any of the flags was used.
func (f *Flags) Given() bool { return *f != Flags{} }

// withVariables returns the flags with variables in their gaps, and with every origin named.
func (f Flags) withVariables() Flags {
	for _, flag := range f.textFlags() {
		if flag.setting.given() {
			flag.setting.origin = "--" + flag.name
		} else if value := os.Getenv(flag.variable); value != "" {
			*flag.setting = setting{value, "$" + flag.variable}
		}
	}
	return f
}
