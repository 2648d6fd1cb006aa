package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/jetjoin/jetjoin/internal/demo/people"
	"github.com/jetjoin/jetjoin/internal/embedded"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

const secret = "s3cr3t-value"

// login is a secured server, and the flags and variables that get into it. In
// both, $HOST is the server's address.
type login struct {
	secure     func(*server.Options)
	flags, env []string
}

func TestSecuredServers(t *testing.T) {
	t.Parallel()
	cert, key, serverTLS := selfSigned(t)
	mutualTLS := serverTLS.Clone()
	mutualTLS.ClientAuth = tls.RequireAndVerifyClientCert
	creds, trustOperator := operatorMode(t)
	user, userKey := newKeys(t, nkeys.CreateUser)
	seed, err := user.Seed()
	testkit.Must(t, err)
	password := func(o *server.Options) { o.Username, o.Password = "me", secret }
	token := func(o *server.Options) { o.Authorization = secret }

	for name, l := range map[string]login{
		"password":           {password, []string{"-s", "$HOST", "--user", "me", "--password", secret}, nil},
		"password in URL":    {password, []string{"-s", "nats://me:" + secret + "@$HOST"}, nil},
		"password variables": {password, nil, []string{"NATS_URL=$HOST", "NATS_USER=me", "NATS_PASSWORD=" + secret}},
		"token":              {token, []string{"-s", "$HOST", "--token", secret, "--inbox-prefix", "mine"}, nil},
		"token in URL":       {token, []string{"-s", "nats://" + secret + "@$HOST"}, nil},
		"named context":      {token, []string{"--context", "work"}, nil},
		"selected context":   {token, nil, nil},
		"creds":              {trustOperator, []string{"-s", "$HOST", "--creds", creds}, nil},
		"nkey": {func(o *server.Options) { o.Nkeys = []*server.NkeyUser{{Nkey: userKey}} },
			[]string{"-s", "$HOST", "--nkey", writeFile(t, "user.nk", string(seed))}, nil},
		"TLS first": {func(o *server.Options) { o.TLSConfig, o.TLSHandshakeFirst, o.TLSTimeout = serverTLS, true, 30 },
			[]string{"-s", "$HOST", "--tlsca", cert, "--tlsfirst"}, nil},
		"TLS": {func(o *server.Options) { o.TLSConfig, o.TLSTimeout = serverTLS, 30 }, []string{"-s", "$HOST", "--tlsca", cert}, nil},
		"mutual TLS": {func(o *server.Options) { o.TLSConfig, o.TLSVerify, o.TLSTimeout = mutualTLS, true, 30 },
			[]string{"-s", "$HOST", "--tlsca", cert, "--tlscert", cert, "--tlskey", key}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := serve(t, l.secure)
			command(t, "feeder", "demo", "-s", host).start().exits(1).says("NATS")
			l.joins(t, host)
		})
	}
}

func TestJetStreamDomain(t *testing.T) {
	t.Parallel()
	host := serve(t, func(o *server.Options) { o.JetStreamDomain = "hub" })
	command(t, "feeder", "demo", "-s", host, "--js-domain", "other").start().exits(1).says(`no JetStream domain "other"`)
	login{flags: []string{"-s", host, "--js-domain", "hub"}}.joins(t, host)
}

func TestRefusedLoginsShowNoSecret(t *testing.T) {
	t.Parallel()
	host := serve(t, func(o *server.Options) { o.Authorization = "another" })
	for _, flags := range [][]string{
		{"-s", host, "--token", secret},
		{"-s", host, "--user", "me", "--password", secret},
		{"-s", host, "--creds", secret},
		{"-s", host, "--nkey", secret},
		{"-s", "nats://" + secret + "@" + host},
		{"-s", "nats://me:" + secret + "@" + host},
		{"-s", "nats://me:" + secret + "/%zz@" + host},
	} {
		keepsSecret(t, command(t, "feeder", append([]string{"demo"}, flags...)...).start().exits(1))
	}
}

func keepsSecret(t *testing.T, p *process) {
	t.Helper()
	if strings.Contains(p.stderr.String()+p.stdout.String(), secret) {
		t.Errorf("%v printed the secret", p.cmd.Args)
	}
}

func serve(t *testing.T, tune func(*server.Options)) (host string) {
	t.Helper()
	s, err := embedded.Start(embedded.Config{Listen: "127.0.0.1:0", Tune: tune})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, s.Close()) })
	return s.Addr().String()
}

// joins checks that the feeder, a worker and tail all get in and do their work.
func (l login) joins(t *testing.T, host string) {
	t.Helper()
	config := t.TempDir()
	testkit.Must(t, os.MkdirAll(filepath.Join(config, "nats/context"), 0o700))
	testkit.Must(t, os.WriteFile(filepath.Join(config, "nats/context/work.json"), fmt.Appendf(nil, `{"url":%q,"token":%q}`, host, secret), 0o600))
	if l.flags == nil && l.env == nil {
		testkit.Must(t, os.WriteFile(filepath.Join(config, "nats/context.txt"), []byte("work\n"), 0o600))
	}
	file := writeFile(t, "people.yaml", people.JoinFile+"shards: 1")
	run := func(program string, args ...string) *process {
		fill := func(words []string) []string {
			return strings.Fields(strings.ReplaceAll(strings.Join(words, " "), "$HOST", host))
		}
		p := command(t, program, append(append(args, "-c", file), fill(l.flags)...)...)
		p.cmd.Env = append(append(p.cmd.Env, "XDG_CONFIG_HOME="+config), fill(l.env)...)
		return p.start()
	}
	feeder := run("feeder", "demo").exits(0)
	worker, tail := run("worker", "run"), run("worker", "tail", "--follow")
	testkit.Eventually(t, "the rows are printed", func() bool { return len(tail.lines()) == 10 })
	worker.terminate()
	tail.terminate()
	sameLines(t, "rows", tail.lines(), peopleRows(10))
	for _, p := range []*process{feeder, worker, tail} {
		keepsSecret(t, p)
	}
}

// selfSigned returns one certificate that serves as authority, server and client.
func selfSigned(t *testing.T) (certFile, keyFile string, config *tls.Config) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testkit.Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.Must(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	config = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: key}}, ClientCAs: x509.NewCertPool()}
	config.ClientCAs.AppendCertsFromPEM(certPEM)
	return writeFile(t, "cert.pem", string(certPEM)), writeFile(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))), config
}

func newKeys(t *testing.T, create func() (nkeys.KeyPair, error)) (pair nkeys.KeyPair, public string) {
	t.Helper()
	pair, err := create()
	testkit.Must(t, err)
	public, err = pair.PublicKey()
	testkit.Must(t, err)
	return pair, public
}

// operatorMode returns a user's credentials file, and what makes a server trust it.
func operatorMode(t *testing.T) (credsFile string, trust func(*server.Options)) {
	t.Helper()
	operator, operatorKey := newKeys(t, nkeys.CreateOperator)
	account, accountKey := newKeys(t, nkeys.CreateAccount)
	_, systemKey := newKeys(t, nkeys.CreateAccount)
	user, userKey := newKeys(t, nkeys.CreateUser)
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		testkit.Must(t, err)
		return token
	}
	withJetStream := jwt.NewAccountClaims(accountKey)
	withJetStream.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: -1, MemoryStorage: -1, Streams: -1, Consumer: -1}
	resolver := &server.MemAccResolver{}
	testkit.Must(t, resolver.Store(accountKey, sign(withJetStream, operator)))
	testkit.Must(t, resolver.Store(systemKey, sign(jwt.NewAccountClaims(systemKey), operator)))
	seed, err := user.Seed()
	testkit.Must(t, err)
	creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userKey), account), seed)
	testkit.Must(t, err)
	return writeFile(t, "user.creds", string(creds)), func(o *server.Options) {
		o.TrustedKeys, o.AccountResolver, o.SystemAccount = []string{operatorKey}, resolver, systemKey
	}
}
