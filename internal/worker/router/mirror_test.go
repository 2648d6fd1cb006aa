package router_test

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// gate is a writer that waits while its mutex is held.
type gate struct {
	*sync.Mutex
	to io.Writer
}

func (g gate) Write(p []byte) (int, error) {
	g.Lock()
	defer g.Unlock()
	return g.to.Write(p)
}

// linked starts a hub with the stream FAR on b.>, and a leaf with the stream A.
// Nothing gets from the hub to the leaf while link is held.
func linked(t *testing.T) (hub, leaf *testkit.Fixture, link *sync.Mutex) {
	t.Helper()
	var hubOptions *server.Options
	hub = testkit.Serve(t, func(o *server.Options) {
		o.JetStreamDomain, o.LeafNode.Host, o.LeafNode.Port, hubOptions = "hub", "127.0.0.1", server.RANDOM_PORT, o
	})
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	link = &sync.Mutex{}
	go func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = near.Close() }()
		if far, err := new(net.Dialer).DialContext(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", hubOptions.LeafNode.Port)); err == nil {
			go func() { _, _ = io.Copy(far, near) }()
			_, _ = io.Copy(gate{link, near}, far)
		}
	}()
	leaf = testkit.Serve(t, func(o *server.Options) {
		o.JetStreamDomain = "leaf"
		o.LeafNode.Remotes = []*server.RemoteLeafOpts{{URLs: []*url.URL{{Scheme: "nats", Host: listener.Addr().String()}}}}
	})
	create(t, hub, jetstream.StreamConfig{Name: "FAR", Subjects: []string{"b.>"}})
	create(t, leaf, jetstream.StreamConfig{Name: "A", Subjects: []string{"a.x"}})
	across, err := jetstream.NewWithDomain(leaf.JS.Conn(), "hub")
	testkit.Must(t, err)
	testkit.Eventually(t, "the leaf reaches the hub", func() bool {
		_, err := across.Stream(t.Context(), "FAR")
		return err == nil
	})
	return hub, leaf, link
}

func TestMirrorThatIsCutOffHoldsTimeBack(t *testing.T) {
	t.Parallel()
	hub, fx, link := linked(t)
	create(t, fx, jetstream.StreamConfig{Name: "B", Mirror: &jetstream.StreamSource{Name: "FAR", Domain: "hub"}})
	produce(t, hub, "b.other", 0)
	testkit.Eventually(t, "the mirror copies", func() bool { return lastSeq(t, fx, "B") == 1 })
	fx.Create(file("shards: 1", "timeout: 300ms")).Work(worker.Options{})

	link.Lock()
	produce(t, hub, "b.x", 1)
	produce(t, fx, "a.x", 1)
	// The status speaks up after ten timeouts.
	fx.Await("the status names the mirror", func(r *status.Report) bool {
		return strings.Contains(r.Text(), "from FAR, which it mirrors, so later records and timeouts are held back") || len(fx.Dead()) > 0
	})
	link.Unlock()
	fx.AwaitSettled(2)
	equal(t, "rows and dead letters", fmt.Sprint(fx.Rows(), len(fx.Dead())), `[{"id":1}] 0`)
}

func TestMirrorOfAQuietOriginLetsRecordsTimeOut(t *testing.T) {
	t.Parallel()
	fx := serve(t, jetstream.StreamConfig{Name: "FAR", Subjects: []string{"b.>"}}, jetstream.StreamConfig{Name: "B", Mirror: &jetstream.StreamSource{Name: "FAR"}})
	fx.Create(file("shards: 1", "timeout: 100ms")).Work(worker.Options{})
	produce(t, fx, "a.x", 1)
	equal(t, "timeouts", fx.AwaitSettled(1).Sources[0].Dead["timeout"], 1)
}

func TestStreamsWithoutTheirOrigin(t *testing.T) {
	t.Parallel()
	gone := &jetstream.StreamSource{Name: "GONE"}
	fx := serve(t, jetstream.StreamConfig{Name: "A", Mirror: gone}, jetstream.StreamConfig{Name: "B", Sources: []*jetstream.StreamSource{gone}})
	text := fx.Create(file()).Status().Text()
	mentions(t, text, "source a: stream A has no link to GONE, which it mirrors")
	mentions(t, text, "source b: stream B has no link to GONE, which it sources, so timeouts are held back")
}
