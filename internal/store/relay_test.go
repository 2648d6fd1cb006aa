package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

const (
	hub  = "jetstream {store_dir: $STORE, domain: hub}\n"
	pair = "name: j\nkey: id\nshards: 2\nsources: {a: {}, b: {}}\n"
)

func open(t *testing.T, js jetstream.JetStream, file string, access provision.Access) *store.Store {
	t.Helper()
	s, err := store.Await(t.Context(), js, testkit.Spec(t, file), access, nil, slog.New(slog.DiscardHandler))
	testkit.Must(t, err)
	return s
}

func listenForLeaves(t *testing.T) (hubConfig, leafConfig string) {
	link := testkit.FreeAddress(t)
	return fmt.Sprintf("leafnodes {listen: %q}\n", link), fmt.Sprintf("leafnodes {remotes: [{url: \"nats://%s\"}]}\n", link)
}

// Each test named TestAnyServer is also run against older servers, by .ci/servers.

func TestAnyServerReadsAnySizeThroughALeaf(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ both, hub, login, leaf, prefix string }{
		"a domain":               {prefix: "$JS.hub.API"},
		"a small max_payload":    {both: "max_payload: 8192\n", prefix: "$JS.hub.API"},
		"a default domain":       {leaf: `default_js_domain {"$G": hub}`},
		"the same server's name": {both: "server_name: nats\n", leaf: "jetstream {store_dir: $STORE, domain: edge}", prefix: "$JS.hub.API"},
		"two consumers a stream": {hub: account("max_consumers: 2"), login: "u:p@", prefix: "$JS.hub.API"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listen, dial := listenForLeaves(t)
			dial = strings.Replace(dial, "//", "//"+c.login, 1)
			home := testkit.Start(t, hub+listen+c.both+c.hub).Connect(t, "")
			readsAlike(t, home, testkit.Start(t, dial+c.both+c.leaf).Connect(t, c.prefix), pair)
		})
	}
}

func TestAnyServerReadsAClusterThroughALeaf(t *testing.T) {
	t.Parallel()
	listen, dial := listenForLeaves(t)
	home := testkit.StartCluster(t, hub, listen)[0].Connect(t, "")
	testkit.AwaitPeers(t, home)
	readsAlike(t, home, testkit.Start(t, dial).Connect(t, "$JS.hub.API"), pair+"replicas: 3")
}

// readsAlike checks that reading from afar gives what the leader's API does at home.
func readsAlike(t *testing.T, home, afar jetstream.JetStream, file string) {
	t.Helper()
	ctx, far, near := t.Context(), open(t, afar, file, provision.Create), open(t, home, file, provision.Inspect)
	const log, a, b = "JOIN_j_IN_0", "join.j.in.0.a", "join.j.in.0.b"
	same := func(what string, read func(*store.Store) (shardlog.Entry, error)) {
		t.Helper()
		want, wantErr := read(near)
		got, err := read(far)
		if errors.Is(wantErr, natsx.ErrNotFound) && errors.Is(err, natsx.ErrNotFound) {
			return
		}
		testkit.Must(t, errors.Join(wantErr, err))
		if got.Seq != want.Seq || !got.Stamp.Equal(want.Stamp) || got.Subject != want.Subject || !bytes.Equal(got.Data, want.Data) || fmt.Sprint(got.Header) != fmt.Sprint(want.Header) {
			t.Errorf("%s is entry %d with %d bytes, want %d with %d", what, got.Seq, len(got.Data), want.Seq, len(want.Data))
		}
	}
	same("the first of none", func(s *store.Store) (shardlog.Entry, error) { return s.NATS.Stream(log).Next(ctx, ">", 1) })

	// The owner's consumer counts against a limit. A cluster may lose the first request to it.
	testkit.Eventually(t, "the log has its consumer", func() bool {
		_, stop, err := far.Shard(0).Follow(ctx, 1)
		if !natsx.IsTransient(err) {
			testkit.Must(t, err)
			stop()
		}
		return err == nil
	})
	full := bytes.Repeat([]byte("x"), int(afar.Conn().MaxPayload()))
	for _, msg := range []*nats.Msg{
		{Subject: a, Data: full}, {Subject: b}, {Subject: b, Header: nats.Header{"Status": {"503"}}}, {Subject: a, Data: full}, {Subject: b, Data: full}, {Subject: b},
	} {
		_, err := far.NATS.Publish(ctx, msg)
		testkit.Must(t, err)
	}
	stream, err := home.Stream(ctx, log)
	testkit.Must(t, err)
	testkit.Must(t, errors.Join(stream.DeleteMsg(ctx, 2), stream.DeleteMsg(ctx, 6)))

	for _, filter := range []string{">", a, b, "join.j.log.0.*"} {
		for _, seq := range []uint64{1, 2, 5, 6, 7} {
			same(fmt.Sprint("the next of ", filter, " from ", seq), func(s *store.Store) (shardlog.Entry, error) { return s.NATS.Stream(log).Next(ctx, filter, seq) })
		}
		same("the last of "+filter, func(s *store.Store) (shardlog.Entry, error) { return s.NATS.Stream(log).Last(ctx, filter) })
	}
	var scanned []uint64
	var times []time.Time
	for e, err := range far.NATS.Scan(ctx, natsx.Span{Stream: log, Filter: ">", From: 1, To: 6}) {
		testkit.Must(t, err)
		scanned, times = append(scanned, e.Seq), append(times, e.Stamp, e.Stamp.Add(1))
	}
	for _, since := range times {
		same(fmt.Sprint("the first since ", since), func(s *store.Store) (shardlog.Entry, error) { return s.NATS.Stream(log).Since(ctx, since) })
	}
	if !slices.Equal(scanned, []uint64{1, 3, 4, 5}) {
		t.Errorf("scanned %v, want 1, 3, 4 and 5", scanned)
	}

	testkit.Must(t, far.Shard(0).PutSnapshot(ctx, "0-1", func(w io.Writer) error {
		_, err := w.Write(bytes.Repeat(full, 2))
		return err
	}))
	testkit.Must(t, far.Shard(0).GetSnapshot(ctx, "0-1", func(r io.Reader) error {
		if data, err := io.ReadAll(r); err != nil || len(data) != 2*len(full) {
			return errors.Join(err, fmt.Errorf("the snapshot has %d bytes, want %d", len(data), 2*len(full)))
		}
		return nil
	}))
}

// The bucket is imported under the prefix, as its own subjects cross no leaf link.
func TestAnyServerReadsAnImportThroughALeaf(t *testing.T) {
	t.Parallel()
	listen, dial := listenForLeaves(t)
	home := testkit.Start(t, hub+listen+`no_auth_user: store
accounts {
  STORE {jetstream: enabled, users: [{user: store, password: p}], exports: [
    {service: "$JS.API.>", response_type: stream}, {service: "$KV.>"}, {service: "$O.>"}, {service: "join.>"}]}
  APP {users: [{user: app, password: p}], imports: [
    {service: {account: STORE, subject: "$JS.API.>"}, to: "far.>"}, {service: {account: STORE, subject: "$KV.>"}, to: "far.$KV.>"},
    {service: {account: STORE, subject: "$O.>"}}, {service: {account: STORE, subject: "join.>"}}]}
}`).Connect(t, "")
	js := testkit.Start(t, strings.Replace(dial, "//", "//app:p@", 1)).Connect(t, "far")
	readsAlike(t, home, js, pair)

	wrong, err := jetstream.NewWithAPIPrefix(js.Conn(), "near")
	testkit.Must(t, err)
	refused(t, wrong, pair, `no JetStream under the prefix "near"`)
}

// To a client, a leaf with a default domain looks as a gateway does, which needs no consumers.
func TestUnknownWayNeedsNoPermissionForConsumers(t *testing.T) {
	t.Parallel()
	listen, dial := listenForLeaves(t)
	_, err := open(t, testkit.Start(t, hub+listen).Connect(t, ""), pair, provision.Create).Shard(0).Tick(t.Context())
	testkit.Must(t, err)
	afar := testkit.Start(t, dial+`default_js_domain {"$G": hub}
authorization {users: [{user: u, password: p, permissions: {publish: {deny: ["$JS.hub.API.CONSUMER.>"]}}}]}`)
	js := afar.Connect(t, "", nats.UserInfo("u", "p"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	e, err := open(t, js, pair, provision.Inspect).Shard(0).Next(t.Context(), 1)
	if err != nil || e.Seq != 1 {
		t.Errorf("got entry %d and %v, want entry 1", e.Seq, err)
	}
}
