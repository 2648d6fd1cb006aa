package e2e

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/testkit"
)

// Every secret goes in every place that takes text, and the server refuses them all.
func TestMisplacedSecretsAreNotShown(t *testing.T) {
	t.Parallel()
	k := newKeyring(t)
	cert, key, _ := selfSigned(t)
	pem, err := os.ReadFile(key)
	testkit.Must(t, err)
	host := serve(t, func(o *server.Options) { o.Authorization = "another" })
	file := oneShard(t)

	// place is a setting's names, and the flags without which it is not read.
	type place struct {
		flag, variable, field string
		with                  []string
	}
	for _, at := range []place{
		{"context", "NATS_CONTEXT", "", nil},
		{"creds", "NATS_CREDS", "creds", nil},
		{"nkey", "NATS_NKEY", "nkey", nil},
		{"jwt", "NATS_JWT", "user_jwt", nil},
		{"seed", "NATS_SEED", "user_seed", words("--jwt", k.jwt)},
		{"user", "NATS_USER", "user", nil},
		{"password", "NATS_PASSWORD", "password", words("--user", "me")},
		{"token", "NATS_TOKEN", "token", nil},
		{"tlscert", "NATS_CERT", "cert", words("--tlskey", key)},
		{"tlskey", "NATS_KEY", "key", words("--tlscert", cert)},
		{"tlsca", "NATS_CA", "ca", nil},
		{"", "", "nsc", nil},
		{"", "", "socks_proxy", nil},
		{"", "", "tls_first", nil},
		{"", "", "windows_cert_store", nil},
	} {
		t.Run(cmp.Or(at.flag, at.field), func(t *testing.T) {
			t.Parallel()
			for _, value := range []string{
				secret, k.seed, k.seed[:50], k.jwt, k.creds, string(pem),
				dataURI(secret), dataURI(k.creds), dataURI(k.seed) + "!", "data:," + secret,
				"env://" + secret, "file://" + secret, "op://" + secret, "nsc://" + secret, "vault://" + secret,
			} {
				var ways []setup
				if at.flag != "" {
					ways = append(ways,
						setup{flags: words("-s", host, "--"+at.flag, value)},
						setup{flags: words("-s", host), env: words(at.variable + "=" + value)})
				}
				if at.field != "" {
					ways = append(ways, setup{context: fields{"url": host, at.field: value}})
				}
				for _, s := range ways {
					s.flags = append(s.flags, at.with...)
					k.keptBy(t, s.start(t, "feeder", "demo", "-c", file).exits(1), string(pem))
				}
			}
		})
	}
}

func TestConnectionMistakesAreNamedWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	k := newKeyring(t)
	host := serve(t, k.trust)
	saved := func(text string) setup {
		return setup{flags: words("-s", host, "--context", "work"), files: map[string]string{workContext: text}}
	}
	flags := func(all ...string) setup { return setup{flags: append(words("-s", host), all...)} }
	context := func(field, value string) setup { return setup{context: fields{"url": host, field: value}} }
	with := func(s setup, name, text string) setup {
		s.files = map[string]string{name: text}
		return s
	}
	const failure, usage = 1, 2
	for name, c := range map[string]struct {
		setup
		code int
		says string
	}{
		"unquoted seed":       {saved("{\n\"nkey\": " + k.seed + "}"), failure, "work.json is not valid JSON at line 2"},
		"cut short":           {saved(`{"token": "` + secret), failure, "is not valid JSON at line 1"},
		"empty context":       {saved(""), failure, "is not valid JSON at line 1"},
		"creds as a context":  {saved(k.creds), failure, "is not valid JSON"},
		"not an object":       {saved(`"` + secret + `"`), failure, "is not a JSON object"},
		"wrong type":          {saved(`{"token": ["` + secret + `"]}`), failure, `needs a string for "token"`},
		"unknown context":     {with(flags("--context", secret), workContext, "{}"), failure, "--context names an unknown context (saved contexts: work)"},
		"unknown selection":   {with(setup{}, "config/nats/context.txt", secret), failure, "context.txt names an unknown context"},
		"bad base64":          {context("creds", dataURI(k.creds)+"!"), failure, "base64 is not valid"},
		"seed for creds":      {context("creds", dataURI(k.seed)), failure, "work.json holds no user JWT"},
		"JWT for a seed":      {flags("--nkey", k.jwt), failure, "--nkey holds no valid user seed"},
		"JWT without a seed":  {flags("--jwt", k.jwt), failure, "refused the login"},
		"no file":             {setup{env: words("NATS_URL="+host, "NATS_CREDS="+secret)}, failure, "$NATS_CREDS must name a file"},
		"no variable":         {context("token", "env://"+secret), failure, "names a variable that is empty"},
		"embedded TLS":        {context("ca", dataURI(secret)), failure, "no other kind of reference works for TLS"},
		"op fails":            {with(context("token", "op://v/i/f"), "op", "#!/bin/sh\necho "+secret+"; echo "+secret+" >&2; exit 3"), failure, "needs op, which failed (exit status 3)"},
		"nsc prints a secret": {with(context("nsc", "o/a/u"), "nsc", tool("generate profile nsc://o/a/u", secret)), failure, "printed no profile"},
		"password cuts a URL": {context("url", "nats://me:"+secret+"/x@"+host), failure, "server URL that is not valid"},
		"comma in a token":    {context("url", "nats://"+host+","+secret+"@"+host), failure, "write a comma in a password as %2C"},
		"proxy's password":    {context("socks_proxy", "socks5://me:"+secret+"%@"+host), failure, "use socks5://host:port"},
		"seed for a domain":   {flags("--js-domain", k.seed), failure, "--js-domain holds what looks like a secret"},
		"seed for a prefix":   {context("jetstream_api_prefix", k.seed), failure, "looks like a secret"},
		"JWT for an inbox":    {flags("--inbox-prefix", k.jwt), failure, "looks like a secret"},

		"domain and prefix":   {flags("--js-domain", "a", "--js-api-prefix", "b", "--token", secret), usage, "not both"},
		"seed alone":          {flags("--seed", k.seed), usage, "--seed needs --jwt"},
		"password alone":      {flags("--password", secret), usage, "a password needs --user"},
		"key alone":           {flags("--tlskey", secret), usage, "go together"},
		"creds and JWT":       {flags("--creds", k.creds, "--jwt", k.jwt), usage, "only one of"},
		"creds and nkey":      {flags("--creds", k.creds, "--nkey", k.seed), usage, "only one of"},
		"stray seed":          {flags(k.seed), usage, "[secret]"},
		"stray JWT":           {flags(k.jwt), usage, "[secret]"},
		"stray data":          {flags(dataURI(secret)), usage, "[secret]"},
		"stray creds":         {flags(k.creds), usage, "bad flag syntax"},
		"a dash too many":     {flags("---token=" + secret), usage, "bad flag syntax: ---token"},
		"a dash too few":      {flags("-token=" + secret), usage, "shorthand flag"},
		"value for a switch":  {flags("--no-context=" + secret), usage, `invalid argument for "--no-context"`},
		"seed for a 2nd file": {flags("-c", k.seed), usage, "file"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k.keptBy(t, c.start(t, "feeder", "demo", "-c", oneShard(t)).exits(c.code).says(c.says))
			k.keptBy(t, c.start(t, "worker", "run", "-c", oneShard(t)).exits(c.code).says(c.says))
		})
	}
	k.keptBy(t, flags().start(t, "feeder", "demo", "-c", k.seed).exits(usage).says("cannot read the join file"))
	k.keptBy(t, flags().start(t, "worker", "run", "-c", k.seed).exits(usage).says("cannot read the join file"))
}

func TestHelpShowsNoSecret(t *testing.T) {
	t.Parallel()
	k := newKeyring(t)
	s := setup{context: fields{"creds": dataURI(k.creds)}, flags: words("--jwt", k.jwt, "--seed", k.seed, "--token", secret, "--help")}
	for _, name := range words("URL", "CONTEXT", "CREDS", "NKEY", "JWT", "SEED", "USER", "PASSWORD", "TOKEN", "CERT", "KEY", "CA") {
		s.env = append(s.env, "NATS_"+name+"="+secret)
	}
	for program, subcommand := range map[string]string{"worker": "run", "feeder": "send"} {
		p := s.start(t, program, subcommand).exits(0)
		k.keptBy(t, p)
		for _, want := range words("--js-api-prefix", "--no-context", "--jwt", "$NATS_JWT", "--seed", "$NATS_SEED") {
			if !strings.Contains(p.stdout.String(), want) {
				t.Errorf("the help of %s lacks %s", program, want)
			}
		}
	}
}
