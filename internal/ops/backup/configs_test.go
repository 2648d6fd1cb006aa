package backup_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// halfway returns a join with 5 rows, 5 waiting records and no worker, whose streams have been changed.
func halfway(t *testing.T, file string, change func(*jetstream.StreamConfig)) *testkit.Fixture {
	fx := testkit.New(t, file)
	w := fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 10)...)
	fx.Publish("b", ids(0, 5)...)
	fx.AwaitIn(15)
	w.Stop()
	for _, config := range provision.Configs(fx.Spec) {
		change(&config)
		_, err := fx.JS.UpdateStream(t.Context(), config)
		testkit.Must(t, err)
	}
	return fx
}

func TestBackupWithMaxAgeIsRestoredAfterThatAge(t *testing.T) {
	t.Parallel()
	const file = fed + "shards: 2\n"
	fx := halfway(t, file, func(c *jetstream.StreamConfig) {
		if c.Name == "JOIN_j_OUT" { // as an earlier release has it
			c.MaxAge, c.Metadata = time.Second, nil
		}
	})
	dir := take(t, fx.Store)
	testkit.Eventually(t, "the rows have expired", func() bool { return len(fx.Rows()) == 0 })

	fx = revive(t, dir, file)
	out, err := fx.Store.NATS.Stream("JOIN_j_OUT").Info(t.Context())
	if testkit.Must(t, err); out.Config.MaxAge != 0 || output.AgeLimit(&out.Config) != time.Second {
		t.Errorf("the stream has max_age %s, and workers trim it at %s; want none, and 1s", out.Config.MaxAge, output.AgeLimit(&out.Config))
	}
	fx.Work(worker.Options{NoCreate: true})
	fx.Publish("b", ids(5, 10)...)
	if rows := fx.AwaitSettled(20).Rows; rows != 10 {
		t.Errorf("got %d rows, want 10", rows)
	}
}

func TestRestoreLeavesOutWhatAWorkerRefuses(t *testing.T) {
	t.Parallel()
	const file = fed + "shards: 1\n"
	fx := halfway(t, file, func(c *jetstream.StreamConfig) { c.DenyPurge = c.Name == "JOIN_j_IN_0" })
	fails(t, worker.Run(t.Context(), fx.JS, fx.Spec, worker.Options{}), "no deny_purge")

	fx = revive(t, take(t, fx.Store), file)
	fx.Work(worker.Options{})
	fx.Publish("b", ids(5, 10)...)
	fx.AwaitSettled(20)
	sameRows(t, fx.Rows(), ids(0, 10))
}

func TestPlacementIsKeptOnlyWhereTheClusterMeetsIt(t *testing.T) {
	t.Parallel()
	fx := halfway(t, fed+"shards: 1\n", func(c *jetstream.StreamConfig) {
		if c.Placement = (&jetstream.Placement{Cluster: "elsewhere", Tags: []string{"ssd"}}); c.Name == "OBJ_JOIN_j" {
			c.Placement = &jetstream.Placement{Cluster: "three"}
		}
	})
	dir := take(t, fx.Store)
	js := testkit.StartCluster(t, "jetstream {store_dir: $STORE}", "")[0].Connect(t, "")
	testkit.AwaitPeers(t, js)
	warnings, err := restore(t, dir, js)
	if testkit.Must(t, err); len(warnings) != 1 || !strings.Contains(warnings[0], "placement of KV_JOIN_j, JOIN_j_IN_0, JOIN_j_OUT, which") {
		t.Errorf("got the warnings %q, want one that names the streams that lost their placement", warnings)
	}
	fx.JS = js
	fx.Create(fed+"shards: 1\n").WorkOn(js, worker.Options{})
	fx.Publish("b", ids(5, 10)...)
	fx.AwaitSettled(20)
	sameRows(t, fx.Rows(), ids(0, 10))
}
