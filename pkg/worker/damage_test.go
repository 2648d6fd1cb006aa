package worker_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const inStream, outStream = "JOIN_j_IN_0", "JOIN_j_OUT"

var patient = pairs("shards: 1", "timeout: 1h", "retries: 0", "select: [id]")

// afterOneRun returns a join whose worker has stopped cleanly after reading five
// entries: id 0 has joined, and the a of ids 1 to 3 are waiting.
func afterOneRun(t *testing.T) *testkit.Fixture {
	t.Helper()
	fx := testkit.New(t, patient)
	w := fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 4)...)
	fx.Publish("b", ids(0, 1)...)
	fx.AwaitIn(5)
	w.Stop()
	return fx
}

func stream(t *testing.T, fx *testkit.Fixture, name string) jetstream.Stream {
	t.Helper()
	s, err := fx.JS.Stream(t.Context(), name)
	testkit.Must(t, err)
	return s
}

func replaceSnapshot(t *testing.T, fx *testkit.Fixture, change func([]byte) []byte) {
	t.Helper()
	objects, err := fx.JS.ObjectStore(t.Context(), "JOIN_j")
	testkit.Must(t, err)
	stored, err := objects.List(t.Context())
	testkit.Must(t, err)
	equal(t, "snapshots", len(stored), 1)
	content, err := objects.GetBytes(t.Context(), stored[0].Name)
	testkit.Must(t, err)
	_, err = objects.PutBytes(t.Context(), stored[0].Name, change(content))
	testkit.Must(t, err)
}

func flipLastByte(content []byte) []byte {
	content[len(content)-1] ^= 1
	return content
}

func mentions(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q does not mention %q", text, phrase)
		}
	}
}

func awaitStopped(t *testing.T, fx *testkit.Fixture) string {
	t.Helper()
	var cause string
	testkit.Eventually(t, "the shard stops", func() bool {
		stored, _ := fx.Store.Shard(0).State(t.Context())
		cause = stored.Stopped
		return cause != ""
	})
	return cause
}

func resume(t *testing.T, fx *testkit.Fixture) string {
	t.Helper()
	losses, err := shard.In(fx.Store, 0).Resume(t.Context(), fx.Store.Output)
	testkit.Must(t, err)
	return strings.Join(losses, "\n")
}

func TestDamageStopsTheShardUntilItIsResumed(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		harm        func(t *testing.T, fx *testkit.Fixture)
		cause, loss string
		// rows are those stored once the b of id 3 has come as well.
		rows []string
	}{
		"unread input deleted": {
			harm: func(t *testing.T, fx *testkit.Fixture) {
				fx.Publish("b", ids(1, 3)...)
				testkit.Must(t, stream(t, fx, inStream).DeleteMsg(t.Context(), 6))
			},
			cause: "entry 6 was deleted", loss: "entry 6 was deleted from the log unread", rows: []string{`{"id":0}`, `{"id":2}`, `{"id":3}`},
		},
		"log purged": {
			harm: func(t *testing.T, fx *testkit.Fixture) {
				fx.Publish("b", ids(1, 3)...)
				testkit.Must(t, stream(t, fx, inStream).Purge(t.Context()))
			},
			cause: "2 entries, 6 to 7, were deleted", loss: "6 to 7", rows: []string{`{"id":0}`, `{"id":3}`},
		},
		"log shorter than its mark": {
			harm: func(t *testing.T, fx *testkit.Fixture) {
				testkit.Must(t, fx.JS.DeleteStream(t.Context(), inStream))
				fx.Create(patient).Publish("b", ids(1, 2)...)
			},
			cause: "shorter than its mark", loss: "entry 5 was read", rows: []string{`{"id":0}`, `{"id":1}`, `{"id":3}`},
		},
		"log cut and grown again past its mark": {
			harm: func(t *testing.T, fx *testkit.Fixture) {
				testkit.Must(t, fx.JS.DeleteStream(t.Context(), inStream))
				fx.Create(patient).Publish("b", append(ids(1, 2), ids(10, 20)...)...)
			},
			cause: "shorter than its mark", loss: "entry 5 was read", rows: []string{`{"id":0}`, `{"id":1}`, `{"id":3}`},
		},
		"output purged": {
			harm:  func(t *testing.T, fx *testkit.Fixture) { testkit.Must(t, stream(t, fx, outStream).Purge(t.Context())) },
			cause: "has no mark", loss: "entries up to 5 are not made again", rows: ids(3, 4),
		},
		"output deleted": {
			harm:  func(t *testing.T, fx *testkit.Fixture) { testkit.Must(t, fx.JS.DeleteStream(t.Context(), outStream)) },
			cause: "has no mark", loss: "entries up to 5 are not made again", rows: ids(3, 4),
		},
		"mark overwritten": {
			harm: func(t *testing.T, fx *testkit.Fixture) {
				_, err := fx.JS.Publish(t.Context(), "join.j.mark.0", []byte("hello"))
				testkit.Must(t, err)
			},
			cause: "mark cannot be read", loss: "entries up to 5", rows: []string{`{"id":0}`, `{"id":3}`},
		},
		"corrupt snapshot behind a trimmed log": {
			harm: func(t *testing.T, fx *testkit.Fixture) {
				replaceSnapshot(t, fx, flipLastByte)
				testkit.Must(t, stream(t, fx, inStream).Purge(t.Context(), jetstream.WithPurgeSequence(4)))
			},
			cause: "is corrupt", loss: "2 waiting records of a are lost", rows: []string{`{"id":0}`, `{"id":3}`},
		},
		"newer snapshot": {
			harm: func(t *testing.T, fx *testkit.Fixture) {
				replaceSnapshot(t, fx, func(b []byte) []byte {
					return bytes.Replace(b, fmt.Appendf(nil, `"version":%d`, version.Newest), []byte(`"version":9`), 1)
				})
			},
			cause: "newer release", loss: "newer release", rows: []string{`{"id":0}`, `{"id":3}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := afterOneRun(t)
			c.harm(t, fx)
			fx.Work(worker.Options{})
			mentions(t, awaitStopped(t, fx), c.cause)
			fx.Publish("b", ids(3, 4)...)

			mentions(t, resume(t, fx), c.loss)
			fx.Await("the backlog is read", func(r *status.Report) bool { return r.Backlog == 0 && r.Shards[0].Stopped == "" })
			sameRows(t, fx.Rows(), c.rows)
			equal(t, "what a second resume loses", resume(t, fx), "")
		})
	}
}

func TestInputDeletedBetweenSnapshotAndMark(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, patient)
	w := fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 3)...)
	fx.AwaitIn(3)
	w.Crash()
	testkit.Must(t, stream(t, fx, inStream).DeleteMsg(t.Context(), 2))

	fx.Work(worker.Options{})
	mentions(t, awaitStopped(t, fx), "entry 2 was deleted")
	mentions(t, resume(t, fx), "1 waiting records of a are lost")
	fx.Publish("b", ids(0, 3)...)
	report := fx.AwaitIn(6)
	sameRows(t, fx.Rows(), []string{`{"id":0}`, `{"id":2}`})
	equal(t, "a: lost and waiting", fmt.Sprint(report.Sources[0].Lost, report.Sources[0].Waiting), "1 0")
}

func TestOutputPurgedUnderARunningWorker(t *testing.T) {
	t.Parallel()
	fx := afterOneRun(t)
	fx.Work(worker.Options{})
	fx.Publish("b", ids(1, 2)...)
	fx.AwaitIn(6)
	testkit.Must(t, stream(t, fx, outStream).Purge(t.Context()))
	fx.Publish("b", ids(2, 3)...)
	mentions(t, awaitStopped(t, fx), "has no mark")
	equal(t, "rows stored without a mark", len(fx.Rows()), 0)
}

func TestDamageThatNeedsNoResume(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, during func(*testing.T, *testkit.Fixture)
	}{
		"corrupt snapshot with the log whole": {before: func(t *testing.T, fx *testkit.Fixture) { replaceSnapshot(t, fx, flipLastByte) }},
		"object store deleted": {before: func(t *testing.T, fx *testkit.Fixture) {
			testkit.Must(t, fx.JS.DeleteObjectStore(t.Context(), "JOIN_j"))
		}},
		"input deleted that a snapshot holds": {before: func(t *testing.T, fx *testkit.Fixture) {
			testkit.Must(t, stream(t, fx, inStream).Purge(t.Context()))
		}},
		"consumer deleted": {during: func(t *testing.T, fx *testkit.Fixture) {
			testkit.Must(t, fx.JS.DeleteConsumer(t.Context(), inStream, "worker"))
		}},
		"bucket deleted": {during: func(t *testing.T, fx *testkit.Fixture) {
			testkit.Must(t, fx.JS.DeleteKeyValue(t.Context(), "JOIN_j"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := afterOneRun(t)
			if c.before != nil {
				c.before(t, fx)
			}
			fx.Work(worker.Options{})
			fx.Publish("b", ids(1, 2)...)
			fx.AwaitIn(6)
			if c.during != nil {
				c.during(t, fx)
			}
			fx.Publish("b", ids(2, 4)...)
			fx.AwaitSettled(8)
			sameRows(t, fx.Rows(), ids(0, 4))
		})
	}
}

func TestFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, func(o *server.Options) { o.JetStreamMaxStore = 4 << 20 }).Create(patient)
	fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 100)...)
	fx.AwaitIn(100)

	// The partners are stored, and then something else takes all the room.
	paused := stream(t, fx, inStream)
	_, err := paused.PauseConsumer(t.Context(), "worker", fx.Status().Time.Add(2*testkit.Patience))
	testkit.Must(t, err)
	fx.Publish("b", ids(0, 100)...)
	_, err = fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HOG", Subjects: []string{"hog"}})
	testkit.Must(t, err)
	for err == nil {
		_, err = fx.JS.Publish(t.Context(), "hog", make([]byte, 256<<10))
	}
	mentions(t, fx.Store.NATS.Explain(err).Error(), natsx.ErrFull.Error())
	_, err = paused.ResumeConsumer(t.Context(), "worker")
	testkit.Must(t, err)
	testkit.Eventually(t, "a commit is refused", func() bool { return strings.Contains(fx.Log.String(), "a commit failed") })
	equal(t, "rows on a full disk", len(fx.Rows()), 0)

	testkit.Must(t, fx.JS.DeleteStream(t.Context(), "HOG"))
	fx.AwaitSettled(200)
	sameRows(t, fx.Rows(), ids(0, 100))
}
