package worker_test

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ops/apply"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func awaitDeclined(t *testing.T, fx *testkit.Fixture, job string) (reason string) {
	t.Helper()
	testkit.Eventually(t, "the job is declined", func() bool {
		roster, _ := fleet.Look(t.Context(), fx.Store)
		reason = roster.Trouble(job)
		return reason != ""
	})
	return reason
}

// startLaterRelease starts a member that takes shard 0 if it is given it, and does nothing.
func startLaterRelease(t *testing.T, fx *testkit.Fixture) {
	logger := slog.New(slog.DiscardHandler)
	idle := func(_ context.Context, stop <-chan struct{}) error {
		<-stop
		return nil
	}
	member := fleet.New(fleet.Config{Store: fx.Store, ID: "later", Reads: 99, Logger: logger, Spread: []fleet.Job{{Name: "0", Work: idle, Logger: logger}}})
	left := make(chan error)
	go func() { left <- member.Run(t.Context()) }()
	t.Cleanup(func() { testkit.Must(t, <-left) })
}

func TestNewerMarkIsLeftToAWorkerThatCanReadIt(t *testing.T) {
	t.Parallel()
	fx := afterOneRun(t)
	const newer = `{"version":99}`
	_, err := fx.JS.Publish(t.Context(), "join.j.mark.0", []byte(newer))
	testkit.Must(t, err)
	before, err := fx.Store.Key(t.Context(), "shard.0")
	testkit.Must(t, err)

	fx.Work(worker.Options{})
	mentions(t, awaitDeclined(t, fx, "0"), "newer release", "upgrade")
	mentions(t, fx.Status().Text(), "shard 0 has stopped", "newer release", "upgrade")
	if _, err := shard.In(fx.Store, 0).Resume(t.Context(), fx.Store); err == nil {
		t.Error("resume went past a mark from a newer release")
	}
	startLaterRelease(t, fx)
	fx.Await("the later release has the shard", func(r *status.Report) bool { return r.Shards[0].Owner == "later" })

	last, err := fx.Store.Last(t.Context(), outStream, "join.j.mark.0")
	testkit.Must(t, err)
	equal(t, "mark", string(last.Data), newer)
	after, err := fx.Store.Key(t.Context(), "shard.0")
	testkit.Must(t, err)
	equal(t, "revision of the shard's state", after.Seq, before.Seq)
}

func TestNewerBundleIsLeftByOwnerAndRouter(t *testing.T) {
	t.Parallel()
	fx := shop(t).Create(routed("shards: 1"))
	_, err := fx.JS.Publish(t.Context(), "join.j.log.0.router", []byte(`{"version":99}`+"\n"))
	testkit.Must(t, err)
	produce(t, fx, "shop.a", ids(0, 1)...)
	fx.Work(worker.Options{})
	mentions(t, awaitDeclined(t, fx, "0"), "entry 1", "newer release")
	mentions(t, awaitDeclined(t, fx, "router"), "newer release")
	mentions(t, fx.Status().Text(), "shard 0 has stopped", "the router has stopped")
	equal(t, "entries in the log", stream(t, fx, inStream).CachedInfo().State.LastSeq, 1)
}

func TestNewJoinHasTheNewestRules(t *testing.T) {
	t.Parallel()
	report := afterOneRun(t).Status()
	equal(t, "the join's rules", report.Rules.Version, format.Newest)
	equal(t, "the shard's rules", report.Shards[0].Rules, format.Newest)
	equal(t, "notes", len(report.Rules.Notes()), 0)
}

// storedVersions returns those of the settings, the mark, and both parts of the snapshot.
func storedVersions(t *testing.T, fx *testkit.Fixture) string {
	t.Helper()
	settings, err := fx.Store.Key(t.Context(), "settings")
	testkit.Must(t, err)
	committed, _, err := fx.Store.Mark(t.Context(), 0)
	testkit.Must(t, err)
	objects, err := fx.JS.ObjectStore(t.Context(), "JOIN_j")
	testkit.Must(t, err)
	snapshot, err := objects.GetBytes(t.Context(), committed.Snapshot.Name)
	testkit.Must(t, err)
	version := regexp.MustCompile(`"version":(\d+)`)
	in := version.FindAllSubmatch(snapshot, -1)
	return fmt.Sprintf("%s %d %s %s", version.FindSubmatch(settings.Data)[1], committed.Version, in[0][1], in[1][1])
}

func TestJoinOfTheReleaseSplitsOnlyOnceItsRulesAreRaised(t *testing.T) {
	t.Parallel()
	const sample, array = "testdata/samples-1/one", `[{"id":"none"},{}]`
	fx := serveArchive(t, sample+".zip").Create(readText(t, sample+".yaml"))
	w := fx.Work(worker.Options{})
	fx.AwaitSettled(31)
	fx.Publish("a", array)
	fx.AwaitIn(32)
	w.Stop()
	dead := fx.Dead()
	equal(t, "the last dead letter", string(dead[len(dead)-1].Record), array)

	_, err := apply.Run(t.Context(), fx.Store, true)
	testkit.Must(t, err)
	fx.Work(worker.Options{})
	fx.Await("the rules have risen", func(r *status.Report) bool {
		return !slices.ContainsFunc(r.Shards, func(s status.Shard) bool { return s.Rules != format.Second })
	})
	fx.Publish("a", array)
	fx.AwaitIn(34)
	wholes := slices.DeleteFunc(fx.Dead(), func(l *deadletter.Letter) bool { return string(l.Record) != array })
	equal(t, "letters of the whole array", len(wholes), 1)
}

func TestJoinOfTheReleaseKeepsItsRulesUntilTheyAreApplied(t *testing.T) {
	t.Parallel()
	const sample = "testdata/samples-1/one"
	fx := serveArchive(t, sample+".zip").Create(readText(t, sample+".yaml"))
	w := fx.Work(worker.Options{})
	fx.AwaitSettled(31)
	w.Stop()
	mentions(t, fx.Status().Text(), "can still be rolled back", "worker apply")
	said, err := apply.Run(t.Context(), fx.Store, false)
	testkit.Must(t, err)
	mentions(t, strings.Join(said, " "), "nothing was changed")

	w = fx.Work(worker.Options{})
	fx.Publish("a", ids(100, 101)...)
	fx.AwaitIn(32)
	equal(t, "versions before", storedVersions(t, fx), "1 1 1 1")
	_, err = apply.Run(t.Context(), fx.Store, true)
	testkit.Must(t, err)
	fx.Await("the idle shard has the new rules", func(r *status.Report) bool { return r.Shards[0].Rules == format.Newest })
	w.Crash()
	equal(t, "versions after", storedVersions(t, fx), fmt.Sprintf("1 %[1]d %[1]d %[1]d", format.Newest))
	equal(t, "notes", len(fx.Status().Rules.Notes()), 0)
}

func TestNewerBundleRaisesTheMarkBeforeItIsRead(t *testing.T) {
	t.Parallel()
	const sample = "testdata/samples-1/one"
	fx := serveArchive(t, sample+".zip").Create(readText(t, sample+".yaml"))
	bundle, err := shardlog.AppendBundle(nil, shardlog.Label{Version: format.Newest}, nil)
	testkit.Must(t, err)
	ack, err := fx.JS.Publish(t.Context(), "join.j.log.0.retry", bundle)
	testkit.Must(t, err)
	fx.Work(worker.Options{})
	fx.Await("the bundle is read", func(r *status.Report) bool { return r.Backlog == 0 })
	committed, _, err := fx.Store.Mark(t.Context(), 0)
	testkit.Must(t, err)
	equal(t, "version, and the entry it starts after", fmt.Sprint(committed.Version, committed.Snapshot.Seq), fmt.Sprint(format.Newest, ack.Sequence-1))
}

func TestStopRecordedByAStrayOfTheReleaseIsNotBelieved(t *testing.T) {
	t.Parallel()
	fx := afterOneRun(t)
	_, err := fx.Store.PutKey(t.Context(), "shard.0", []byte(`{"version":1,"stopped":"the mark cannot be read: it was written by a newer release"}`))
	testkit.Must(t, err)
	equal(t, "stopped", fx.Status().Shards[0].Stopped, "")
	fx.Work(worker.Options{})
	testkit.Eventually(t, "the stop is cleared", func() bool {
		stored, err := fx.Store.Shard(0).State(t.Context())
		return err == nil && stored.Stopped == ""
	})
}
