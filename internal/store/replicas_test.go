package store_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// hasReplicas checks every stream of a join, and that its file calls for no change.
func hasReplicas(t *testing.T, s *store.Store, want int) {
	t.Helper()
	streams, err := s.NATS.StreamNames(t.Context())
	testkit.Must(t, err)
	for _, name := range streams {
		info, err := s.NATS.Stream(name).Peek(t.Context())
		testkit.Must(t, err)
		if strings.Contains(info.Config.Name, "JOIN_"+s.Spec.Name) && info.Config.Replicas != want {
			t.Errorf("stream %s has %d replicas, want %d", info.Config.Name, info.Config.Replicas, want)
		}
	}
	changes, err := s.Streams.Changes(t.Context())
	if testkit.Must(t, err); len(changes) > 0 || s.Replicas != want {
		t.Errorf("the store has %d replicas and would change %v, want %d and no change", s.Replicas, changes, want)
	}
}

func TestNewJoinGetsThreeReplicasAndAnOldOneKeepsItsOwn(t *testing.T) {
	t.Parallel()
	js := testkit.StartCluster(t, "jetstream {store_dir: $STORE}", "")[0].Connect(t, "")
	testkit.AwaitPeers(t, js)

	const creating = "name: new\nkey: id\nshards: 1\nsources: {a: {from: {subject: a, create: true}}, b: {from: {subject: b, create: true}}}\n" +
		"output: {subject: rows, create: true}"
	s := open(t, js, creating, provision.Create) // as a feeder does
	target, err := s.Target(forwarding.Rows, "rows")
	testkit.Must(t, err)
	_, err = target.Streams(t.Context())
	testkit.Must(t, err)
	hasReplicas(t, s, 3)
	_, err = s.Streams.PutInForce(t.Context())
	testkit.Must(t, err)
	stored, err := s.Bucket.Settings(t.Context())
	if testkit.Must(t, err); stored.File != "" || stored.Fingerprint() != spec.Fingerprint(s.Spec) {
		t.Errorf("the stored settings have the fingerprint %s, and the file %s", spec.Fingerprint(stored.Spec), spec.Fingerprint(s.Spec))
	}

	old := open(t, js, pair+"replicas: 1", provision.Update)
	testkit.Must(t, js.DeleteStream(t.Context(), "JOIN_j_IN_1"))
	unset := open(t, js, pair, provision.Update)
	hasReplicas(t, unset, 1)
	if was, now := spec.Fingerprint(old.Spec), spec.Fingerprint(unset.Spec); was != now {
		t.Errorf("the fingerprint of a file without replicas has changed from %s to %s", was, now)
	}
}

func TestNewJoinGetsOneReplicaWhereThreeCannotBe(t *testing.T) {
	t.Parallel()
	t.Run("one server behind a leaf node", func(t *testing.T) {
		t.Parallel()
		listen, dial := listenForLeaves(t)
		testkit.Start(t, hub+listen)
		hasReplicas(t, open(t, testkit.Start(t, dial).Connect(t, "$JS.hub.API"), pair, provision.Create), 1)
	})
	t.Run("two servers", func(t *testing.T) {
		t.Parallel()
		routes, node := []string{testkit.FreeAddress(t), testkit.FreeAddress(t)}, testkit.Node{}
		for i, route := range routes {
			node = testkit.Start(t, fmt.Sprintf("server_name: n%d\njetstream {store_dir: $STORE}\ncluster {name: two, listen: %q, routes: [\"nats://%s\"]}", i, route, routes[1-i]))
		}
		hasReplicas(t, open(t, node.Connect(t, ""), pair, provision.Create), 1)
	})
}
