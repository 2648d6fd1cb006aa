package worker_test

import (
	"archive/zip"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/courier"
	"github.com/jetjoin/jetjoin/internal/entry"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

var saveStore = flag.String("save-store", "", "write a sample of today's stored formats to this zip file")

// The sample has two joins, since only one with from has a router. Each has
// records waiting in a snapshot, decisions to replay after it, and partners
// unread in its log, so the result does not depend on today's date.
var sampleJoins = []string{
	"name: direct\nretries: 0\nsources: {a: {}, b: {}}" + sampleSettings,
	"name: routed\nmatch: all\nsources: {a: {from: {subject: a, create: true}}, b: {from: {subject: b, create: true}}}" + sampleSettings,
}

const sampleSettings = "\nkey: id\nshards: 1\nselect: [id]\ntimeout: 3650d\nkeep: 3650d\noutput: {max_age: 3650d}"

// Each zip is a server's whole store, as a release left it. Never change one:
// a new format gets a new file, made with -run SaveStore -save-store FILE.
func TestStoresOfEarlierReleasesOpenWhole(t *testing.T) {
	t.Parallel()
	samples, err := filepath.Glob("testdata/store-*.zip")
	if err != nil || len(samples) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, sample := range samples {
		archive, err := zip.OpenReader(sample)
		testkit.Must(t, err)
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, archive))
		testkit.Must(t, archive.Close())
		bed := testkit.Serve(t, func(o *server.Options) { o.StoreDir = dir })
		for _, file := range sampleJoins {
			w := bed.Create(file).Work(worker.Options{})
			report := bed.AwaitSettled(9)
			w.Stop()
			equal(t, sample+": rows, no_key, and records in",
				fmt.Sprint(report.Rows, report.Sources[0].Dead[join.NoKey], report.Sources[0].In, report.Sources[1].In), "4 1 5 4")
			if rows := bed.Rows(); len(rows) < 3 {
				t.Errorf("%s gave the rows %v", sample, rows)
			} else {
				sameRows(t, rows[len(rows)-3:], ids(1, 4))
			}
		}
	}
}

func TestSaveStore(t *testing.T) {
	if *saveStore == "" {
		t.Skip("only makes a sample, when given -save-store")
	}
	dir := t.TempDir()
	bed := testkit.Serve(t, func(o *server.Options) { o.StoreDir = dir })
	for _, file := range sampleJoins {
		w := bed.Create(file).Work(worker.Options{ID: "w"})
		bed.Publish("a", ids(0, 3)...)
		bed.AwaitIn(3)
		w.Stop()
		w = bed.Work(worker.Options{ID: "w"})
		bed.Publish("a", `{"id":3}`, `{}`)
		bed.Publish("b", ids(0, 1)...)
		bed.AwaitIn(6)
		w.Crash()

		retry, err := courier.Open(t.Context(), bed.Store, 0, entry.Retry, 1)
		testkit.Must(t, err)
		retry.Cursors["timeout.b"] = entry.Cursor{Seq: 1}
		for _, data := range ids(1, 4) {
			retry.Add(&entry.Item{Record: join.Record{Source: "b", Subject: "b", Header: join.Header("X: y\n"), Data: []byte(data)}})
		}
		testkit.Must(t, retry.Send(t.Context(), entry.Label{}))
	}
	bed.Server.Shutdown()
	bed.Server.WaitForShutdown()

	file, err := os.Create(*saveStore)
	testkit.Must(t, err)
	archive := zip.NewWriter(file)
	testkit.Must(t, archive.AddFS(os.DirFS(dir)))
	testkit.Must(t, archive.Close())
	testkit.Must(t, file.Close())
}
