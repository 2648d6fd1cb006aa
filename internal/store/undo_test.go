package store_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

// interrupted returns a client that calls do before its first request to a subject.
func interrupted(t *testing.T, js jetstream.JetStream, subject string, do func()) jetstream.JetStream {
	t.Helper()
	do = sync.OnceFunc(do)
	traced, err := jetstream.New(js.Conn(), jetstream.WithClientTrace(&jetstream.ClientTrace{RequestSent: func(to string, _ []byte) {
		if to == "$JS.API."+subject {
			do()
		}
	}}))
	testkit.Must(t, err)
	return traced
}

func TestFailedCreationSparesAJoinThatAnotherCompleted(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, smallServer).Connect(t, "")
	other := func() { open(t, js, pair, provision.Create) }
	refused(t, interrupted(t, js, "STREAM.CREATE.JOIN_j_IN_1", other), limited, "max_file_store")
	hasStreams(t, js, "KV_JOIN_j -1", "OBJ_JOIN_j -1", "JOIN_j_OUT 10000000", "JOIN_j_IN_0 10000000", "JOIN_j_IN_1 -1")
}

func TestJoinIsNotOpenedWhileItsCreationIsUndone(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, smallServer).Connect(t, "")
	other := func() {
		if _, err := store.Open(t.Context(), js, testkit.Spec(t, pair), provision.Create); !natsx.IsTransient(err) {
			t.Errorf("got %v while a stream was about to be deleted, want to be told to wait", err)
		}
	}
	// The first sees the other's settings before its second deletion, and stops.
	_, _ = store.Open(t.Context(), interrupted(t, js, "STREAM.DELETE.JOIN_j_IN_0", other), testkit.Spec(t, limited), provision.Create)
	open(t, js, pair, provision.Update)
	hasStreams(t, js, ownStreams(-1, -1, -1)...)
}

func TestManyFailedCreationsAtOnceLeaveNothing(t *testing.T) {
	t.Parallel()
	node := testkit.Start(t, smallServer)
	var starters sync.WaitGroup
	for range 4 {
		js := node.Connect(t, "")
		starters.Go(func() { refused(t, js, limited, "max_file_store") })
	}
	starters.Wait()
	// The server checks a reservation some time before it makes it, so streams that are
	// created at one moment can take more than there is, and leave none for the undo key.
	js := node.Connect(t, "")
	account, err := js.AccountInfo(t.Context())
	if testkit.Must(t, err); account.ReservedStore <= 25_000_000 {
		hasStreams(t, js)
	}
}

func TestUndoingDeletesNothingWithNoRoomForTheBucket(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, smallServer).Connect(t, "")
	others := func() {
		testkit.Must(t, js.DeleteStream(t.Context(), "KV_JOIN_j"))
		createStream(t, js, jetstream.StreamConfig{Name: "REST", MaxBytes: 5_000_000})
	}
	refused(t, interrupted(t, js, "STREAM.CREATE.JOIN_j_IN_1", others), limited, "max_file_store", "JOIN_j_IN_0, JOIN_j_OUT, OBJ_JOIN_j could not be deleted")
	hasStreams(t, js, "OBJ_JOIN_j -1", "JOIN_j_OUT 10000000", "JOIN_j_IN_0 10000000", "REST 5000000")
}

func TestFailedCreationSparesWhatItDidNotMakeOrIsInUse(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, smallServer).Connect(t, "")
	createStream(t, js, provision.Configs(testkit.Spec(t, limited))[2])
	refused(t, js, limited, "max_file_store")
	hasStreams(t, js, "JOIN_j_OUT 10000000")

	produce := func() {
		_, err := js.Publish(t.Context(), "join.j.in.0.a", []byte(`{"id":1}`))
		testkit.Must(t, err)
	}
	refused(t, interrupted(t, js, "STREAM.CREATE.JOIN_j_IN_1", produce), limited, "max_file_store", "may be in use", "JOIN_j_IN_0")
	hasStreams(t, js, "KV_JOIN_j -1", "OBJ_JOIN_j -1", "JOIN_j_OUT 10000000", "JOIN_j_IN_0 10000000")
}

func TestFailedCreationSparesAStreamThatTheFileNames(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, hub).Connect(t, "")
	refused(t, js, strings.Replace(routed, "users.a", "{subject: a, stream: MINE, create: true}", 1), "no stream holds the subject users.b", "MINE")
	hasStreams(t, js, "MINE -1")
}

func TestLoserOfARaceLeavesNoLogs(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, hub).Connect(t, "")
	other := func() { open(t, js, pair, provision.Create) }
	open(t, interrupted(t, js, "STREAM.CREATE.JOIN_j_IN_3", other), strings.Replace(pair, "shards: 2", "shards: 4", 1), provision.Create)
	hasStreams(t, js, ownStreams(-1, -1, -1)...)
}

func TestUndoingSaysWhatItMayNotDelete(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, smallServer+`authorization {users: [{user: u, password: p, permissions: {publish: {deny: ["$KV.*.undo"]}}}]}`).
		Connect(t, "", nats.UserInfo("u", "p"), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	refused(t, js, limited, "max_file_store", "JOIN_j_IN_0, JOIN_j_OUT, OBJ_JOIN_j, KV_JOIN_j could not be deleted", "Permissions Violation")
}
