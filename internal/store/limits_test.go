package store_test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

const (
	limited = pair + "max_bytes: 10MB\n"
	routed  = "name: j\nkey: id\nshards: 2\nsources: {a: {from: users.a}, b: {from: users.b}}\n"
	// smallServer has room for the output and one log of limited.
	smallServer = "jetstream {store_dir: $STORE, max_file_store: 25M}\n"
)

func account(limits string) string {
	return "no_auth_user: u\naccounts {A {users: [{user: u, password: p}], jetstream: {" + limits + "}}}\n"
}

func refused(t *testing.T, js jetstream.JetStream, file string, phrases ...string) {
	t.Helper()
	_, err := store.Await(t.Context(), js, testkit.Spec(t, file), provision.Update, nil, slog.New(slog.DiscardHandler))
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
}

func createStream(t *testing.T, js jetstream.JetStream, config jetstream.StreamConfig) {
	t.Helper()
	_, err := js.CreateStream(t.Context(), config)
	testkit.Must(t, err)
}

// hasStreams checks the account's streams, each given as its name and byte limit.
func hasStreams(t *testing.T, js jetstream.JetStream, want ...string) {
	t.Helper()
	var got []string
	for info := range js.ListStreams(t.Context()).Info() {
		got = append(got, fmt.Sprint(info.Config.Name, " ", info.Config.MaxBytes))
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("the account has %q, want %q", got, want)
	}
}

func ownStreams(bucket, objects, others int) []string {
	return []string{
		fmt.Sprint("KV_JOIN_j ", bucket), fmt.Sprint("OBJ_JOIN_j ", objects),
		fmt.Sprint("JOIN_j_OUT ", others), fmt.Sprint("JOIN_j_IN_0 ", others), fmt.Sprint("JOIN_j_IN_1 ", others),
	}
}

func TestAnyServerNamesTheLimitAndKeepsNothing(t *testing.T) {
	t.Parallel()
	creating := strings.ReplaceAll(routed, "users.b", "{subject: b, create: true}") + "max_bytes: 10MB"
	for name, c := range map[string]struct {
		config, file string
		says         []string
	}{
		"streams":            {hub + account("max_streams: 5"), pair, []string{"allows 5 streams (max_streams) and has 1 others", "needs 5"}},
		"a source's stream":  {hub + account("max_streams: 6"), creating, []string{"allows 6 streams", "needs 6"}},
		"reserved bytes":     {hub + account("max_file: 30M"), limited, []string{"allows 30 MB on disk (max_file)", "reserve 1 MB", "needs 30 MB", "max_bytes of 10 MB"}},
		"all is reserved":    {hub + account("max_file: 1M"), pair, []string{"allows 1 MB on disk", "room that no stream has reserved"}},
		"bytes of a stream":  {hub + account("disk_max_stream_bytes: 5M"), limited, []string{"5 MB (disk_max_stream_bytes)", "max_bytes is 10 MB"}},
		"no max_bytes":       {hub + account("max_bytes_required: true"), pair, []string{"max_bytes_required", "has no max_bytes"}},
		"consumers":          {hub + account("max_consumers: 1"), routed, []string{"stream USERS has 0 of the 1 consumers", "needs 2 more"}},
		"the server's bytes": {smallServer, limited, []string{"max_file_store", "needs 30 MB"}},
		"those for a source": {strings.Replace(smallServer, "25M", "35M", 1), creating, []string{"stream JOIN_j_FROM_b", "max_file_store", "needs 40 MB"}},
		"replicas":           {hub, pair + "replicas: 3", []string{"replicas > 1"}},
		"a mistyped subject": {hub, strings.Replace(creating, "users.a", "user.a", 1), []string{"no stream holds the subject user.a"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			js := testkit.Start(t, c.config).Connect(t, "")
			createStream(t, js, jetstream.StreamConfig{Name: "USERS", Subjects: []string{"users.>"}, MaxBytes: 1_000_000})
			refused(t, js, c.file, c.says...)
			hasStreams(t, js, "USERS 1000000")
		})
	}
}

func TestAnyServerGivesByteLimitsOnlyWhereRequired(t *testing.T) {
	t.Parallel()
	free := testkit.Start(t, hub).Connect(t, "")
	open(t, free, limited, provision.Update)
	hasStreams(t, free, ownStreams(-1, -1, 10_000_000)...)

	// The join fits to the byte and to the stream.
	strict := testkit.Start(t, hub+account("max_bytes_required: true, max_streams: 5, max_file: 41008000, disk_max_stream_bytes: 10M")).Connect(t, "")
	want := ownStreams(1_008_000, 10_000_000, 10_000_000)
	for _, file := range []string{limited, limited, pair} {
		open(t, strict, file, provision.Update)
		hasStreams(t, strict, want...)
	}
	open(t, strict, pair+"max_bytes: 5MB", provision.Update)
	hasStreams(t, strict, ownStreams(1_008_000, 5_000_000, 5_000_000)...)
}

func TestRefusedGrowthChangesNothing(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, hub+account("max_file: 50M")).Connect(t, "")
	open(t, js, limited, provision.Update)
	refused(t, js, pair+"max_bytes: 20MB", "allows 50 MB", "needs 60 MB")
	hasStreams(t, js, ownStreams(-1, -1, 10_000_000)...)
}

func scansTicks(t *testing.T, shard *store.Shard) {
	t.Helper()
	for range 3 {
		_, err := shard.Tick(t.Context())
		testkit.Must(t, err)
	}
	n := 0
	for _, err := range shard.Scan(t.Context(), 1, 3) {
		testkit.Must(t, err)
		n++
	}
	if n != 3 {
		t.Errorf("scanned %d entries, want 3", n)
	}
}

func TestOneConsumerAStreamIsEnoughOnlyAtHome(t *testing.T) {
	t.Parallel()
	listen, dial := listenForLeaves(t)
	home := testkit.Start(t, hub+listen+account("max_consumers: 1")).Connect(t, "")
	refused(t, testkit.Start(t, strings.Replace(dial, "//", "//u:p@", 1)).Connect(t, "$JS.hub.API"), pair, "1 consumer a stream (max_consumers)", "needs 2")
	hasStreams(t, home)

	shard := open(t, home, pair, provision.Update).Shard(0)
	_, stop, err := shard.Follow(t.Context(), 1)
	testkit.Must(t, err)
	stop()
	scansTicks(t, shard)
}
