package connect

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/spf13/pflag"

	"github.com/jetjoin/jetjoin/internal/embedded"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// parse returns flags in a process that has no NATS variable, and this context selected.
func parse(t *testing.T, context string, args ...string) *Flags {
	t.Helper()
	var f Flags
	for _, flag := range f.textFlags() {
		if flag.variable != "" {
			t.Setenv(flag.variable, "")
		}
	}
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	testkit.Must(t, os.MkdirAll(inConfig("context"), 0o700))
	testkit.Must(t, os.WriteFile(inConfig("context", "work.json"), []byte(context), 0o600))
	testkit.Must(t, os.WriteFile(inConfig("context.txt"), []byte("work"), 0o600))
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.Register(set)
	testkit.Must(t, set.Parse(args))
	return &f
}

func serve(t *testing.T, tune func(*server.Options)) *net.TCPAddr {
	t.Helper()
	s, err := embedded.Start(embedded.Config{Listen: "127.0.0.1:0", Tune: tune})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, s.Close()) })
	return s.Addr().(*net.TCPAddr)
}

func connect(t *testing.T, f *Flags) jetstream.JetStream {
	t.Helper()
	js, err := f.Connect(slog.New(slog.DiscardHandler))
	testkit.Must(t, err)
	t.Cleanup(js.Conn().Close)
	return js
}

func TestDomainAndPrefix(t *testing.T) {
	addr := serve(t, nil)
	for _, c := range []struct{ saved, flags, domain, prefix string }{
		{``, "--js-api-prefix p", "", "p"},
		{`,"jetstream_api_prefix":"p"`, "", "", "p"},
		{`,"jetstream_domain":"d"`, "", "d", ""},
		{`,"jetstream_domain":"d"`, "--js-api-prefix p", "", "p"},
		{`,"jetstream_api_prefix":"p"`, "--js-domain d", "d", ""},
	} {
		got := connect(t, parse(t, fmt.Sprintf(`{"url":%q%s}`, addr, c.saved), strings.Fields(c.flags)...)).Options()
		if got.Domain != c.domain || got.APIPrefix != c.prefix {
			t.Errorf("%+v gave the domain %q and the prefix %q", c, got.Domain, got.APIPrefix)
		}
	}
}

func TestNoContextLeavesTheSelectedOneUnread(t *testing.T) {
	if _, err := parse(t, "not JSON").resolve(); err == nil {
		t.Error("the selected context was not read")
	}
	if got, err := parse(t, "not JSON", "--no-context").resolve(); err != nil || got != (settings{}) {
		t.Errorf("got %+v and %v, want no settings", got, err)
	}
}

func TestSeedIsNotTakenForAHost(t *testing.T) {
	seed := "SU" + strings.Repeat("A", 56)
	for _, args := range [][]string{{"-s", seed}, {"-seed=" + seed}} {
		_, hosts, err := parse(t, "{}", args...).withVariables().settings.servers()
		if err == nil || strings.Contains(err.Error(), seed) {
			t.Errorf("%v gave the hosts %v and %v", args, hosts, err)
		}
	}
}

func TestReplacedCredentialsAreReadOnReconnecting(t *testing.T) {
	file := filepath.Join(t.TempDir(), "user.creds")
	first, firstCreds, _ := newUser(t, false)
	testkit.Must(t, os.WriteFile(file, firstCreds, 0o600))
	options := connect(t, parse(t, "{}", "-s", serve(t, nil).String(), "--creds", file)).Conn().Opts
	before, err := options.UserJWT()
	testkit.Must(t, err)
	oldSignature, err := options.SignatureCB([]byte("nonce"))
	testkit.Must(t, err)

	second, secondCreds, _ := newUser(t, false)
	testkit.Must(t, os.WriteFile(file, secondCreds, 0o600))
	after, err := options.UserJWT()
	testkit.Must(t, err)
	newSignature, err := options.SignatureCB([]byte("nonce"))
	testkit.Must(t, err)
	if before != first || after != second || bytes.Equal(oldSignature, newSignature) {
		t.Error("the JWT and the seed must both be those that the file holds at the time")
	}
}

func TestBearerJWTNeedsNoSeed(t *testing.T) {
	token, _, trust := newUser(t, true)
	js := connect(t, parse(t, "{}", "-s", serve(t, trust).String(), "--jwt", token))
	if !js.Conn().AuthRequired() {
		t.Error("the server asked for no login")
	}
}

// newUser returns a user of a new operator, and what makes a server trust it.
func newUser(t *testing.T, bearer bool) (token string, creds []byte, trust func(*server.Options)) {
	t.Helper()
	keys := func(prefix nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(prefix)
		testkit.Must(t, err)
		public, err := pair.PublicKey()
		testkit.Must(t, err)
		return pair, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		signed, err := claims.Encode(by)
		testkit.Must(t, err)
		return signed
	}
	operator, operatorKey := keys(nkeys.PrefixByteOperator)
	account, accountKey := keys(nkeys.PrefixByteAccount)
	_, systemKey := keys(nkeys.PrefixByteAccount)
	user, userKey := keys(nkeys.PrefixByteUser)
	resolver := &server.MemAccResolver{}
	for _, key := range []string{accountKey, systemKey} {
		testkit.Must(t, resolver.Store(key, sign(jwt.NewAccountClaims(key), operator)))
	}
	claims := jwt.NewUserClaims(userKey)
	claims.BearerToken = bearer
	token = sign(claims, account)
	seed, err := user.Seed()
	testkit.Must(t, err)
	creds, err = jwt.FormatUserConfig(token, seed)
	testkit.Must(t, err)
	return token, creds, func(o *server.Options) {
		o.TrustedKeys, o.AccountResolver, o.SystemAccount = []string{operatorKey}, resolver, systemKey
	}
}

func TestSOCKSProxy(t *testing.T) {
	addr := serve(t, nil)
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer proxy.Close()
	go relay(proxy, addr)
	js := connect(t, parse(t, fmt.Sprintf(`{"url":%q,"socks_proxy":"socks5://me:pw@%s"}`, addr, proxy.Addr())))
	if got := js.Conn().ConnectedAddr(); got != proxy.Addr().String() {
		t.Errorf("connected to %s, want the proxy at %s", got, proxy.Addr())
	}
}

// relay is a SOCKS5 proxy for one client, who must log in as me:pw and ask for target.
func relay(proxy net.Listener, target *net.TCPAddr) {
	client, err := proxy.Accept()
	if err != nil {
		return
	}
	defer client.Close()
	address := binary.BigEndian.AppendUint16(slices.Clone(target.IP.To4()), uint16(target.Port))
	for _, step := range []struct{ request, reply string }{
		{"\x05\x02\x00\x02", "\x05\x02"},
		{"\x01\x02me\x02pw", "\x01\x00"},
		{"\x05\x01\x00\x01" + string(address), "\x05\x00\x00\x01" + string(address)},
	} {
		got := make([]byte, len(step.request))
		if _, err := io.ReadFull(client, got); err != nil || string(got) != step.request {
			return
		}
		_, _ = io.WriteString(client, step.reply) // the client reports a failure
	}
	upstream, err := net.DialTCP("tcp", nil, target)
	if err != nil {
		return
	}
	defer upstream.Close()
	go func() { _, _ = io.Copy(client, upstream) }()
	_, _ = io.Copy(upstream, client)
}
