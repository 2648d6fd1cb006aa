package feed_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const oneShard = "name: j\nkey: id\nshards: 1\nsources: {a: {}, b: {}}"

func record(source, data string) feed.Record { return feed.Record{Source: source, Data: []byte(data)} }

// logged returns each message of the one shard's log as source=data.
func logged(t *testing.T, fx *testkit.Fixture) (messages []string) {
	t.Helper()
	log, err := fx.Store.Shard(0).Bounds(t.Context())
	testkit.Must(t, err)
	for e, err := range fx.Store.Shard(0).Scan(t.Context(), 1, log.Last) {
		testkit.Must(t, err)
		messages = append(messages, strings.TrimPrefix(e.Subject, "join.j.in.0.")+"="+string(e.Data))
	}
	return messages
}

func TestPackingKeepsEachSourcesOrderAndEveryRecordWhole(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, oneShard)
	feeder, err := feed.New(t.Context(), fx.JS, fx.Spec, feed.Options{Pack: 2})
	testkit.Must(t, err)
	traced := record("a", "5")
	traced.Header = nats.Header{"traceparent": {"x"}}
	testkit.Must(t, feeder.Publish(t.Context(),
		record("a", "1"), record("b", "2"), record("a", "3"), record("a", "4"), traced, record("a", "6"), record("b", "{\n}"), record("b", " ")))

	want := []string{"a=1\n3", "b=2", "a=4", "a=5", "a=6", "b={\n}", "b= "}
	if got := logged(t, fx); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if len(traced.Header) != 1 {
		t.Errorf("the caller's header was changed to %v", traced.Header)
	}
}

func TestPackingChangesNoRowOfAKeyThatRecurs(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, "name: j\nkey: id\nshards: 1\nselect: [a:t, b:t as u]\nsources: {a: {time: t}, b: {time: t}}")
	feeder, err := feed.New(t.Context(), fx.JS, fx.Spec, feed.Options{Pack: 100})
	testkit.Must(t, err)
	var records []feed.Record
	var want []string
	for i := range 20 {
		for _, id := range []int{-1, i} { // one key that recurs, and one that does not
			data := fmt.Sprintf(`{"id":%d,"t":%d}`, id, 100*i)
			records = append(records, record("a", data), record("b", data))
			want = append(want, fmt.Sprintf(`{"t":%d,"u":%[1]d}`, 100*i))
		}
	}
	testkit.Must(t, feeder.Publish(t.Context(), records...))
	fx.Work(worker.Options{})
	fx.AwaitIn(80)
	if got := fx.Rows(); !slices.Equal(got, want) || len(logged(t, fx)) > 41 {
		t.Errorf("%d messages gave the rows %v", len(logged(t, fx)), got)
	}
}

func TestLargestRecordFitsAndALargerOneSendsNothing(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, oneShard)
	feeder, err := feed.New(t.Context(), fx.JS, fx.Spec, feed.Options{Pack: 10})
	testkit.Must(t, err)
	largest := record("a", strings.Repeat("x", feeder.MaxRecord()))
	if err := feeder.Publish(t.Context(), largest, record("a", string(largest.Data)+"x")); !errors.Is(err, nats.ErrMaxPayload) {
		t.Errorf("a record past the limit gave %v", err)
	}
	if err := feeder.Publish(t.Context(), largest, record("c", "{}")); err == nil || !strings.Contains(err.Error(), "its sources are a, b") {
		t.Errorf("an unknown source gave %v", err)
	}
	testkit.Must(t, feeder.Publish(t.Context(), largest, largest))
	if got := len(logged(t, fx)); got != 2 {
		t.Errorf("the log has %d messages, want 2", got)
	}
}

// cutter relays connections to a server, and cuts one at the first reply to a publish.
type cutter struct{ cuts atomic.Int32 }

func (c *cutter) relay(client net.Conn, address string) {
	defer client.Close()
	upstream, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer upstream.Close()
	go io.Copy(upstream, client) //nolint:errcheck // it ends when either side is closed
	for buffer := make([]byte, 64<<10); ; {
		n, err := upstream.Read(buffer)
		if err != nil || bytes.Contains(buffer[:n], []byte(`{"stream":"JOIN_j_IN_0"`)) && c.cuts.CompareAndSwap(0, 1) {
			return
		}
		if _, err := client.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func TestRetryAfterALostReplyIsStoredOnce(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, oneShard)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	var proxy cutter
	var relays sync.WaitGroup
	defer relays.Wait()
	defer listener.Close()
	relays.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go proxy.relay(client, fx.Server.Addr().String())
		}
	})
	nc, err := nats.Connect(listener.Addr().String(), nats.ReconnectWait(0), nats.MaxReconnects(-1))
	testkit.Must(t, err)
	defer nc.Close()
	js, err := jetstream.New(nc)
	testkit.Must(t, err)
	feeder, err := feed.New(t.Context(), js, fx.Spec, feed.Options{})
	testkit.Must(t, err)

	var records []feed.Record
	var want []string
	for i := range 500 {
		records, want = append(records, record("a", fmt.Sprint(i))), append(want, fmt.Sprint("a=", i))
	}
	testkit.Must(t, feeder.Publish(t.Context(), records...))
	got := logged(t, fx)
	slices.Sort(got)
	if slices.Sort(want); proxy.cuts.Load() != 1 || !slices.Equal(got, want) {
		t.Errorf("after %d cuts the log has %d messages, want each of %d once", proxy.cuts.Load(), len(got), len(want))
	}
}

// The mapping is the one in docs/producers.md.
func TestServerMappingWithPartitionShardsAsTheFeederDoes(t *testing.T) {
	t.Parallel()
	config, err := server.ProcessConfigFile("testdata/mapping.conf")
	testkit.Must(t, err)
	fx := testkit.Serve(t, func(o *server.Options) { o.Accounts = config.Accounts }).Create("name: people\nkey: id\nsources: {gender: {}, age: {}}")
	fx.Work(worker.Options{})
	keys := []string{"1", "42", "élan", "228930314431312345", "A-100"}
	for _, key := range keys {
		data := fmt.Sprintf(`{"id":%q}`, key)
		ack, err := fx.JS.Publish(t.Context(), "people.gender."+key, []byte(data))
		testkit.Must(t, err)
		if want := subjects.InStream("people", subjects.Shard(8, key)); ack.Stream != want {
			t.Errorf("the server put key %s in %s, want %s", key, ack.Stream, want)
		}
		fx.Publish("age", data)
	}
	if rows := fx.AwaitSettled(uint64(2 * len(keys))).Rows; int(rows) != len(keys) {
		t.Errorf("got %d rows, want %d", rows, len(keys))
	}
}

func TestFeedDoesNotLinkTheServer(t *testing.T) {
	t.Parallel()
	imports, err := exec.Command("go", "list", "-deps", ".", "../worker", "../../cmd/feeder").Output()
	testkit.Must(t, err)
	if !bytes.Contains(imports, []byte("nats-io/nats.go")) || bytes.Contains(imports, []byte("nats-io/nats-server")) {
		t.Errorf("the imports must have the client and not the server:\n%s", imports)
	}
}
