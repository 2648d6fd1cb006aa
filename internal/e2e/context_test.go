package e2e

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// keyring is a user of an operator's server, with its secrets as text.
type keyring struct {
	creds, jwt, seed, public string
	trust                    func(*server.Options)
}

func newKeyring(t *testing.T) keyring {
	t.Helper()
	file, trust := operatorMode(t)
	creds, err := os.ReadFile(file)
	testkit.Must(t, err)
	token, err := jwt.ParseDecoratedJWT(creds)
	testkit.Must(t, err)
	pair, err := nkeys.ParseDecoratedNKey(creds)
	testkit.Must(t, err)
	seed, err := pair.Seed()
	testkit.Must(t, err)
	public, err := pair.PublicKey()
	testkit.Must(t, err)
	return keyring{string(creds), token, string(seed), public, trust}
}

func dataURI(text string) string {
	return "data:;base64," + base64.StdEncoding.EncodeToString([]byte(text))
}

// keptBy checks that a program printed no run of 12 characters from any secret,
// plain or embedded.
func (k keyring) keptBy(t *testing.T, p *process, others ...string) {
	t.Helper()
	const run = 12
	output := p.stdout.String() + p.stderr.String()
	for _, text := range append(others, secret, k.jwt, k.seed, k.creds) {
		for _, form := range []string{text, base64.StdEncoding.EncodeToString([]byte(text))} {
			for i := range len(form) - run + 1 {
				if strings.Contains(output, form[i:i+run]) {
					t.Fatalf("a secret was printed: %q", form[i:i+run])
				}
			}
		}
	}
}

// fields are those of a context.
type fields map[string]any

func (f fields) String() string {
	text, err := json.Marshal(f)
	if err != nil {
		panic(err)
	}
	return string(text)
}

const workContext = "config/nats/context/work.json"

// setup is a user's flags, variables and files.
type setup struct {
	// context is saved under the name "work", and selected.
	context    fields
	flags, env []string
	// files are in the home directory, which is also the working directory and $PATH.
	files map[string]string
}

func (s setup) start(t *testing.T, program string, args ...string) *process {
	t.Helper()
	home := t.TempDir()
	write := func(name, text string) {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(home, name), []byte(text), 0o700))
	}
	if s.context != nil {
		write(workContext, s.context.String())
		write("config/nats/context.txt", "work\n")
	}
	for name, text := range s.files {
		write(name, text)
	}
	p := command(t, program, append(args, s.flags...)...)
	p.cmd.Dir = home
	p.cmd.Env = append(append(p.cmd.Env, "HOME="+home, "PATH="+home, "XDG_CONFIG_HOME="+filepath.Join(home, "config")), s.env...)
	return p.start()
}

// tool returns a stand-in for op or nsc, which answers only to the given arguments.
func tool(arguments, output string) string {
	return "#!/bin/sh\n[ \"$*\" = '" + arguments + "' ] && printf '%s\\n' '" + output + "'\n"
}

func words(all ...string) []string { return all }

func TestEveryFormOfLoginConnects(t *testing.T) {
	t.Parallel()
	k, stranger := newKeyring(t), newKeyring(t)
	cert, key, serverTLS := selfSigned(t)
	serverTLS.ClientAuth = tls.RequireAndVerifyClientCert
	operator := serve(t, k.trust)
	nkey := serve(t, func(o *server.Options) { o.Nkeys = []*server.NkeyUser{{Nkey: k.public}} })
	password := serve(t, func(o *server.Options) { o.Username, o.Password = "me", secret })
	token := serve(t, func(o *server.Options) { o.Authorization = secret })
	oddToken := serve(t, func(o *server.Options) { o.Authorization = "data:$" + secret })
	mutual := serve(t, func(o *server.Options) {
		o.TLSConfig, o.TLSVerify, o.TLSHandshakeFirst, o.TLSTimeout = serverTLS, true, true, 30
	})
	hub := serve(t, func(o *server.Options) { o.JetStreamDomain = "hub" })
	narrow := serve(t, func(o *server.Options) {
		o.Users = []*server.User{{Username: "me", Password: secret, Permissions: &server.Permissions{Subscribe: &server.SubjectPermission{Allow: words("mine.>")}}}}
	})
	creds, seed := writeFile(t, "user.creds", k.creds), writeFile(t, "user.nk", k.seed+"\n")
	nsc := map[string]string{"nsc": tool("generate profile nsc://o/a/u", fields{"user_creds": creds, "operator": fields{"service": words(operator)}}.String())}
	byToken := fields{"url": token, "token": secret}

	for name, s := range map[string]setup{
		"embedded creds":         {context: fields{"url": operator, "creds": dataURI(k.creds)}},
		"embedded nkey":          {context: fields{"url": nkey, "nkey": dataURI(k.seed + "\n")}},
		"embedded JWT and seed":  {context: fields{"url": operator, "user_jwt": dataURI(k.jwt + "\n"), "user_seed": dataURI(k.seed + "\n")}},
		"embedded password":      {context: fields{"url": password, "user": "me", "password": dataURI(secret)}},
		"media type":             {context: fields{"url": token, "token": "DATA:text/plain" + dataURI(secret)[5:]}},
		"plain creds":            {context: fields{"url": operator, "creds": k.creds}},
		"plain nkey":             {context: fields{"url": nkey, "nkey": k.seed}},
		"plain JWT and seed":     {context: fields{"url": operator, "user_jwt": k.jwt, "user_seed": k.seed}},
		"token like a reference": {context: fields{"url": oddToken, "token": "data:$" + secret}},
		"login in the URL":       {context: fields{"url": "nats://me:" + secret + "@" + password + ", "}},
		"creds path":             {context: fields{"url": operator, "creds": creds}},
		"creds under ~":          {context: fields{"url": operator, "creds": "~/jetjoin-test.creds"}, files: map[string]string{"jetjoin-test.creds": k.creds}},
		"nkey under $VAR":        {context: fields{"url": nkey, "nkey": "${KEYS}/user.nk"}, env: words("KEYS=" + filepath.Dir(seed))},
		"creds in $VAR":          {context: fields{"url": operator, "creds": "$MINE"}, env: words("MINE=" + dataURI(k.creds))},
		"file:// creds":          {context: fields{"url": operator, "creds": "file://" + creds}},
		"file:// token":          {context: fields{"url": token, "token": "file://$HOME/token"}, files: map[string]string{"token": secret + "\r\n"}},
		"env:// creds":           {context: fields{"url": operator, "creds": "env://MINE"}, env: words("MINE=" + k.creds)},
		"env:// password":        {context: fields{"url": password, "user": "me", "password": "env://MINE"}, env: words("MINE=" + secret)},
		"op:// nkey":             {context: fields{"url": nkey, "nkey": "op://v/i/f"}, files: map[string]string{"op": tool("read op://v/i/f", k.seed)}},
		"nsc:// creds":           {context: fields{"url": operator, "creds": "nsc://o/a/u"}, files: nsc},
		"nsc lookup":             {context: fields{"nsc": "o/a/u"}, files: nsc},
		"TLS":                    {context: fields{"url": mutual, "ca": "file://" + cert, "cert": cert, "key": "$KEY", "tls_first": true}, env: words("KEY=" + key)},
		"inbox prefix":           {context: fields{"url": narrow, "user": "me", "password": secret, "inbox_prefix": "mine"}},
		"user before creds":      {context: fields{"url": password, "user": "me", "password": secret, "creds": "gone.creds"}},
		"domain before prefix":   {context: fields{"url": hub, "jetstream_domain": "hub", "jetstream_api_prefix": "other"}},

		"relative context path": {flags: words("--context", "mine.json"), files: map[string]string{"mine.json": byToken.String()}},
		"absolute context path": {env: words("NATS_CONTEXT=" + writeFile(t, "mine", byToken.String()))},
		"--jwt and --seed":      {flags: words("-s", operator, "--jwt", k.jwt, "--seed", k.seed)},
		"their files":           {flags: words("-s", operator, "--jwt", writeFile(t, "user.jwt", k.jwt), "--seed", seed)},
		"their variables":       {env: words("NATS_URL="+operator, "NATS_JWT="+k.jwt, "NATS_SEED=file://"+seed)},
		"embedded in a flag":    {flags: words("-s", operator, "--creds", dataURI(k.creds))},
		"a $ in a file's name":  {flags: words("-s", operator, "--creds", "$a.creds"), files: map[string]string{"$a.creds": k.creds}},

		"flag over variable":        {flags: words("-s", token, "--token", secret), env: words("NATS_URL="+nkey, "NATS_TOKEN=wrong")},
		"variable over context":     {context: fields{"url": token, "token": "env://UNSET"}, env: words("NATS_TOKEN=" + secret)},
		"server over named context": {context: fields{"url": nkey, "token": secret}, flags: words("--context", "work", "-s", token)},
		"server skips selection":    {context: fields{"creds": "gone.creds"}, flags: words("-s", token, "--user", secret)},
		"--no-context":              {context: fields{"creds": "gone.creds"}, flags: words("--no-context", "-s", token, "--token", secret), env: words("NATS_CONTEXT=work")},
		"password for its user":     {context: fields{"url": password, "user": "me"}, flags: words("--password", secret)},
		"seed for its JWT":          {context: fields{"url": operator, "user_jwt": k.jwt}, flags: words("--seed", k.seed)},
		"creds over its user":       {context: fields{"url": operator, "user": "me", "password": secret}, flags: words("--creds", creds)},
		"nkey over its creds":       {context: fields{"url": nkey, "creds": dataURI(stranger.creds)}, flags: words("--nkey", seed)},
		"--jwt over creds":          {context: fields{"url": operator}, env: words("NATS_CREDS=" + dataURI(stranger.creds)), flags: words("--jwt", k.jwt, "--seed", k.seed)},
		"creds over NATS_JWT":       {context: fields{"url": operator, "creds": creds}, env: words("NATS_JWT="+stranger.jwt, "NATS_SEED="+stranger.seed)},
		"NATS_SEED alone":           {context: byToken, env: words("NATS_SEED=" + k.seed)},
		"prefix over its domain":    {context: fields{"url": hub, "jetstream_domain": "other"}, flags: words("--js-api-prefix", "$JS.API")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k.keptBy(t, s.start(t, "feeder", "demo", "-c", oneShard(t)).exits(0))
		})
	}
}

func oneShard(t *testing.T) (file string) {
	t.Helper()
	return writeFile(t, "people.yaml", people.JoinFile+"shards: 1")
}
