package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// Both joins have the least permissions, and the view's worker starts after the reader's.
func TestNewReaderGetsEveryRowOfAnOldView(t *testing.T) {
	t.Parallel()
	const (
		viewFile   = "name: first\nshards: 2\nsettle: 300ms\nselect: [id, v]\ntables: {t: {key: id}}"
		readerFile = "name: people\nshards: 2\nselect: ['x:id', 'docs:v']\nsources: {x: {from: hr.x}}\n" +
			"tables: {docs: {from: {join: first}, key: id, by: 'x:id', optional: true, wait: 0s}}"
	)
	ofView := documented(t, "view", "Worker")
	for _, allowed := range [][]string{ofView.Permissions.Publish.Allow, ofView.Permissions.Subscribe.Allow} {
		for i := range allowed {
			allowed[i] = strings.ReplaceAll(allowed[i], "people", "first")
		}
	}
	ofReader := reading(t, []string{"JOIN_first_OUT"}, "Reading another join")
	fx := testkit.Serve(t, func(o *server.Options) {
		o.Users, o.NoAuthUser = []*server.User{{Username: "admin"}, ofView, ofReader}, "admin"
	})
	view, reader := site{new(*fx), t, writeFile(t, "first.yaml", viewFile)}, site{fx, t, writeFile(t, "people.yaml", readerFile)}
	_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HR", Subjects: []string{"hr.>"}})
	testkit.Must(t, err)

	var rows []string
	for id := range 10 {
		rows = append(rows, fmt.Sprintf(`{"id":%d,"v":"v%d"}`, id, id))
	}
	earlier := view.Create(viewFile).Work(worker.Options{})
	view.Publish("t", rows...)
	view.Await("the view has given its rows", func(r *status.Report) bool { return r.Rows == 10 })
	earlier.Stop()
	out, err := fx.JS.Stream(t.Context(), "JOIN_first_OUT")
	testkit.Must(t, err)
	testkit.Must(t, out.Purge(t.Context(), jetstream.WithPurgeSubject("join.first.out.0")))
	testkit.Must(t, out.Purge(t.Context(), jetstream.WithPurgeSubject("join.first.out.1"), jetstream.WithPurgeKeep(1)))

	reader.Create(readerFile).Publish("x", rows...)
	runReader := func() *process {
		return reader.command("worker", "run", "--user", "worker", "--password", secret).start()
	}
	running := runReader()
	testkit.Eventually(t, "the reader has asked", func() bool {
		wants, err := view.Store.Bucket.Wants(t.Context())
		return err == nil && len(wants) == 1
	})
	if !reader.Status().Tables[0].Loading {
		t.Error("the table counts as loaded before the view has answered")
	}
	later := view.command("worker", "run", "--no-create", "--user", "view", "--password", secret).start()
	reader.Await("each record has a row", func(r *status.Report) bool { return r.Rows == 10 })
	sameLines(t, "rows", reader.Rows(), rows)

	// A reader that has loaded does not ask again.
	running.terminate()
	again := runReader()
	reader.Publish("x", rows[0])
	report := reader.Await("the next record has a row", func(r *status.Report) bool { return r.Rows == 11 })
	if given := view.Status().Rows; given != 20 {
		t.Errorf("the view has given %d rows, want each of its 10 twice", given)
	}
	for _, source := range report.RoutedSources() {
		if source.Missed > 0 {
			t.Errorf("%s has missed %d rows", source.Name, source.Missed)
		}
	}
	again.terminate()
	later.terminate()
	if log := running.stderr.String() + later.stderr.String(); strings.Contains(strings.ToLower(log), "violation") {
		t.Errorf("a worker needed more than the documented permissions:\n%s", log)
	}
}
