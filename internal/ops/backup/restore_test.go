package backup_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/backup"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

var saveSample = flag.String("save-sample", "", "write a sample of this release's backups to this directory")

// The sample is of a join whose rows outlast the test's own date.
const sample, sampleFile = "testdata/v1", fed + "shards: 2\nkeep: 3650d\noutput: {max_age: 3650d}"

// halfDone has 5 rows, a dead letter, 5 waiting records and 2 unread ones.
func halfDone(t *testing.T) *testkit.Fixture {
	fx := testkit.New(t, sampleFile)
	w := fx.Work(worker.Options{})
	fx.Publish("a", ids(0, 10)...)
	fx.Publish("b", ids(0, 5)...)
	_, err := fx.JS.PublishMsg(t.Context(), &nats.Msg{Subject: "join.j.in.0.a", Data: []byte("no JSON"), Header: nats.Header{"Trace": {"x", "y"}}})
	testkit.Must(t, err)
	fx.AwaitIn(16)
	w.Stop()
	fx.Publish("b", ids(5, 7)...)
	return fx
}

func TestRestoreKeepsEveryMessage(t *testing.T) {
	t.Parallel()
	fx := halfDone(t)
	dir := take(t, fx.Store)
	if *saveSample != "" {
		testkit.Must(t, os.CopyFS(*saveSample, os.DirFS(dir)))
	}
	restored := revive(t, dir, sampleFile)
	for _, stream := range []string{"JOIN_j_IN_0", "JOIN_j_IN_1", "JOIN_j_OUT"} {
		n := 0
		for want, err := range fx.Store.NATS.Walk(t.Context(), natsx.Span{Stream: stream, Filter: ">", From: 1, To: natsx.Forever}) {
			testkit.Must(t, err)
			if got, err := restored.Store.NATS.Stream(stream).Next(t.Context(), ">", want.Seq); err != nil || !reflect.DeepEqual(got, *want) {
				t.Errorf("%s has %+v (%v), want %+v", stream, got, err, want)
			}
			n++
		}
		if info, err := restored.Store.NATS.Stream(stream).Info(t.Context()); err != nil || n == 0 || info.State.Msgs != uint64(n) {
			t.Errorf("%s does not have just its %d messages: %v", stream, n, err)
		}
	}
}

// Both samples have the first format of backups. The second is of a join at version 3.
func TestSampleOfTheFirstFormatGoesOn(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{sample, sample + "-of-3"} {
		fx := revive(t, dir, sampleFile)
		fx.Work(worker.Options{})
		fx.AwaitIn(18)
		sameRows(t, fx.Rows(), ids(0, 7))
	}
}

func TestDamagedBackupIsRefusedAndWritesNothing(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	files, err := os.ReadDir(sample)
	testkit.Must(t, err)
	for _, f := range files {
		for how, damage := range map[string]func([]byte) []byte{
			"missing": nil,
			"cut":     func(data []byte) []byte { return data[:len(data)-1] },
			"changed": func(data []byte) []byte {
				data[bytes.LastIndexAny(data, "012345678")]++
				return data
			},
		} {
			dir := t.TempDir()
			testkit.Must(t, os.CopyFS(dir, os.DirFS(sample)))
			path := filepath.Join(dir, f.Name())
			data, err := os.ReadFile(path)
			testkit.Must(t, errors.Join(err, os.Remove(path)))
			if damage != nil {
				testkit.Must(t, os.WriteFile(path, damage(data), 0o600))
			}
			if _, err = restore(t, dir, fx.JS); err == nil || !strings.Contains(err.Error(), f.Name()) {
				t.Errorf("with %s %s: got %v", f.Name(), how, err)
			}
		}
	}
	newer := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(newer, "manifest.json"), []byte(`{"version":2,"backup":[]}`), 0o600))
	_, err = restore(t, newer, fx.JS)
	fails(t, err, "newer release")
	hasStreams(t, fx.JS)
}

func TestRestoreOntoTheJoinIsRefused(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, fed+"shards: 1")
	_, err := restore(t, sample, fx.JS)
	fails(t, err, "nothing was changed", "worker delete")
	hasStreams(t, fx.JS, "JOIN_j_IN_0", "JOIN_j_OUT", "KV_JOIN_j", "OBJ_JOIN_j")
}

func TestFailedRestoreLeavesNothing(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "MINE", Subjects: []string{"join.j.out.>"}})
	testkit.Must(t, err)
	_, err = restore(t, sample, fx.JS)
	fails(t, err, "JOIN_j_OUT", "overlap", "nothing of the join is left")
	hasStreams(t, fx.JS, "MINE")
}

// watcher does something before a stream is created.
type watcher struct {
	jetstream.JetStream
	before func(stream string)
}

func (w watcher) CreateStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	w.before(config.Name)
	return w.JetStream.CreateStream(ctx, config)
}

func TestWorkerWaitsForARestore(t *testing.T) {
	t.Parallel()
	dir, fx := take(t, halfDone(t).Store), testkit.Serve(t, nil)
	fx.Spec = testkit.Spec(t, sampleFile)
	_, err := restore(t, dir, watcher{fx.JS, func(stream string) {
		if stream == "OBJ_JOIN_j" {
			fx.Work(worker.Options{})
			testkit.Eventually(t, "the worker waits", func() bool { return strings.Contains(fx.Log.String(), "is being restored") })
		}
	}})
	testkit.Must(t, err)
	fx.Create(sampleFile).AwaitIn(18)
	sameRows(t, fx.Rows(), ids(0, 7))
}

func TestBackupOfADamagedJoinLeavesNothing(t *testing.T) {
	t.Parallel()
	fx, dir := halfDone(t), t.TempDir()
	testkit.Must(t, fx.Store.NATS.Stream("OBJ_JOIN_j").Purge(t.Context()))
	sameRows(t, revive(t, take(t, fx.Store), sampleFile).Rows(), ids(0, 5)) // the logs make up for snapshots

	testkit.Must(t, fx.Store.Shard(1).Trim(t.Context(), 3))
	_, err := backup.Take(t.Context(), fx.Store, dir, io.Discard)
	fails(t, err, "shard 1 is damaged", "no backup was made")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
	_, err = backup.Take(t.Context(), fx.Store, sample, io.Discard)
	fails(t, err, "not empty")
}
