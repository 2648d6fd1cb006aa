package testkit

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/embedded"
)

// ServerVariable names a nats-server program for [Start] to run in place of the
// embedded server.
const ServerVariable = "JETJOIN_TEST_SERVER"

// Node is a server that was started from a config file.
type Node struct {
	Address string
	// Server is nil if the node is another program.
	Server *embedded.Server
}

// FreeAddress returns a loopback address that nothing listens on, and that stays the
// test's own. Its port is below those that the system hands out by itself, and the
// UDP port of the same number is held as a claim against other tests, in any process.
func FreeAddress(t testing.TB) string {
	t.Helper()
	const lowest, span = 10_000, 10_000
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", lowest+rand.IntN(span))
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { Must(t, claim.Close()) })
		if listener, err := net.Listen("tcp", address); err == nil {
			Must(t, listener.Close())
			return address
		}
	}
	t.Fatal("found no free port on loopback")
	return ""
}

// Start runs a server until the test's end. In its config, $STORE is a new directory.
func Start(t testing.TB, config string) Node {
	t.Helper()
	node, dir := Node{Address: FreeAddress(t)}, t.TempDir()
	file := filepath.Join(dir, "nats.conf")
	config = strings.ReplaceAll(config, "$STORE", strconv.Quote(dir))
	Must(t, os.WriteFile(file, fmt.Appendf(nil, "listen: %q\n%s\n", node.Address, config), 0o600))
	if program := os.Getenv(ServerVariable); program != "" {
		run(t, program, file)
		return node
	}
	var err error
	node.Server, err = embedded.Start(embedded.Config{Listen: node.Address, Store: dir, Tune: func(o *server.Options) {
		o.JetStream, o.StoreDir = false, ""
		Must(t, o.ProcessConfigFile(file))
	}})
	Must(t, err)
	t.Cleanup(func() { Must(t, node.Server.Close()) })
	return node
}

func run(t testing.TB, program, config string) {
	t.Helper()
	log := &Buffer{}
	cmd := exec.CommandContext(t.Context(), program, "--config", config)
	cmd.Stderr = log
	Must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // the test's end has killed it
		if t.Failed() {
			t.Logf("the server's log:\n%s", log)
		}
	})
	Eventually(t, "the server is ready", func() bool { return strings.Contains(log.String(), "Server is ready") })
}

// StartCluster runs three servers. The first gets more config than the others.
func StartCluster(t testing.TB, config, first string) (nodes []Node) {
	t.Helper()
	routes := []string{FreeAddress(t), FreeAddress(t), FreeAddress(t)}
	for i, route := range routes {
		nodes = append(nodes, Start(t, fmt.Sprintf("server_name: n%d\ncluster {name: three, listen: %q, routes: [\"nats://%s\"]}\n%s\n%s",
			i, route, strings.Join(routes, `", "nats://`), config, first)))
		first = ""
	}
	return nodes
}

// Connect returns a connection that reaches JetStream, once it does. The prefix of
// the API is empty for the default one.
func (n Node) Connect(t testing.TB, prefix string, options ...nats.Option) jetstream.JetStream {
	t.Helper()
	nc, err := nats.Connect(n.Address, options...)
	Must(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	if domain, isDomain := strings.CutPrefix(prefix, "$JS."); isDomain {
		js, err = jetstream.NewWithDomain(nc, strings.TrimSuffix(domain, ".API"))
	} else if prefix != "" {
		js, err = jetstream.NewWithAPIPrefix(nc, prefix)
	}
	Must(t, err)
	Eventually(t, "JetStream answers", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		defer cancel()
		_, err := js.AccountInfo(ctx)
		return err == nil
	})
	return js
}

// AwaitPeers waits until a cluster can place a stream on three servers.
func AwaitPeers(t testing.TB, js jetstream.JetStream) {
	t.Helper()
	Eventually(t, "the cluster has formed", func() bool {
		_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "PEERS", Replicas: 3, MaxBytes: 1})
		return err == nil
	})
	Must(t, js.DeleteStream(t.Context(), "PEERS"))
}
