package worker_test

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store/roster"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/fleet"
	"github.com/jetjoin/jetjoin/internal/worker/shard"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func awaitDeclined(t *testing.T, fx *testkit.Fixture, job string) (reason string) {
	t.Helper()
	testkit.Eventually(t, "the job is declined", func() bool {
		workers, _ := roster.Read(t.Context(), fx.Store)
		reason = workers.Trouble(job)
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
	member := fleet.New(fleet.Config{Store: fx.Store, ID: "later", Logger: logger, Spread: []fleet.Job{{Name: "0", Work: idle, Logger: logger}}})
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
	before, err := fx.Store.Bucket.Key(t.Context(), "shard.0")
	testkit.Must(t, err)

	fx.Work(worker.Options{})
	mentions(t, awaitDeclined(t, fx, "0"), "newer release", "upgrade")
	mentions(t, fx.Status().Text(), "shard 0 has stopped", "newer release", "upgrade")
	if _, err := shard.In(fx.Store, 0).Resume(t.Context(), fx.Store.Output); err == nil {
		t.Error("resume went past a mark from a newer release")
	}
	startLaterRelease(t, fx)
	fx.Await("the later release has the shard", func(r *status.Report) bool { return r.Shards[0].Owner == "later" })

	last, err := fx.Store.NATS.Stream(outStream).Last(t.Context(), "join.j.mark.0")
	testkit.Must(t, err)
	equal(t, "mark", string(last.Data), newer)
	after, err := fx.Store.Bucket.Key(t.Context(), "shard.0")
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
	mentions(t, fx.Status().Text(), "shard 0 makes no progress", "the router has stopped")
	equal(t, "entries in the log", stream(t, fx, inStream).CachedInfo().State.LastSeq, 1)
}

// storedVersions returns those of the settings, the mark, and both parts of the snapshot.
func storedVersions(t *testing.T, fx *testkit.Fixture) string {
	t.Helper()
	settings, err := fx.Store.Bucket.Key(t.Context(), "settings")
	testkit.Must(t, err)
	committed, _, err := fx.Store.Output.Mark(t.Context(), 0)
	testkit.Must(t, err)
	objects, err := fx.JS.ObjectStore(t.Context(), "JOIN_j")
	testkit.Must(t, err)
	snapshot, err := objects.GetBytes(t.Context(), committed.Snapshot.Name)
	testkit.Must(t, err)
	version := regexp.MustCompile(`"version":(\d+)`)
	in := version.FindAllSubmatch(snapshot, -1)
	return fmt.Sprintf("%s %d %s %s", version.FindSubmatch(settings.Data)[1], committed.Version, in[0][1], in[1][1])
}

func TestWorkerUpgradesAllThatItTakesOver(t *testing.T) {
	t.Parallel()
	for _, sample := range []string{"testdata/samples-1/one", "testdata/samples-1/one-from", "testdata/samples-2/all-enriched"} {
		t.Run(sample, func(t *testing.T) {
			t.Parallel()
			fx := serveArchive(t, sample+".zip").Create(readText(t, sample+".yaml"))
			fx.Work(worker.Options{})
			testkit.Eventually(t, "the settings are stored anew", func() bool {
				settings, err := fx.Store.Bucket.Settings(t.Context())
				return err == nil && settings.Version == version.Newest
			})
			before := fx.Await("all is read", func(r *status.Report) bool { return r.Backlog == 0 && r.Sources[1].Dead["invalid"] > 0 })
			equal(t, "versions", storedVersions(t, fx), fmt.Sprintf("%[1]d %[1]d %[1]d %[1]d", version.Newest))

			fx.Publish("a", `[{"id":"x"},{"id":"y"}]`) // which version 1 took for one invalid record
			fx.Await("the array is two records", func(r *status.Report) bool { return r.Sources[0].In == before.Sources[0].In+2 })
		})
	}
}

// By the rules of version 1, the first pair would take the clock along, and make the others late.
func TestUpgradedJoinLosesNoPairToAFastClock(t *testing.T) {
	t.Parallel()
	const sample = "testdata/samples-1/one-timed"
	fx := serveArchive(t, sample+".zip").Create(readText(t, sample+".yaml"))
	fx.Work(worker.Options{})
	before := fx.Await("the sample is settled", func(r *status.Report) bool { return r.Sources[1].Dead["invalid"] > 0 && r.Waiting == 0 })
	for id := 100; id < 199; id++ {
		at := time.Now()
		if id == 100 {
			at = at.Add(50 * time.Minute)
		}
		for _, source := range []string{"a", "b"} {
			fx.Publish(source, fmt.Sprintf(`{"id":%d,"n":"new","t":%d}`, id, at.UnixMilli()))
		}
	}
	fx.AwaitSettled(before.Sources[0].In + before.Sources[1].In + 2*99)
	pairs := slices.DeleteFunc(fx.Rows(), func(row string) bool { return !strings.HasSuffix(row, `"a":"new","b":"new"}`) })
	equal(t, "pairs", len(pairs), 99)
}
