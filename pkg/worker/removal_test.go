package worker_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/ops/tail"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const docsView = `name: docs
shards: 1
settle: 1ms
tables: {orders: {key: id, delete_when: gone}}
select: ["id as order", note]
`

// changeDocs makes each change, and waits for the view to give something for it.
func changeDocs(t *testing.T, view *testkit.Fixture, changes ...string) {
	t.Helper()
	for _, change := range changes {
		given := len(view.Rows())
		view.Publish("orders", change)
		testkit.Eventually(t, "the view has given a row or a removal", func() bool { return len(view.Rows()) > given })
	}
}

func tailOf(t *testing.T, fx *testkit.Fixture) []string {
	t.Helper()
	var out bytes.Buffer
	testkit.Must(t, tail.Print(t.Context(), &out, fx.Store, tail.Options{}))
	return strings.Fields(out.String())
}

func TestViewsRowThatIsTooLargeIsRemoved(t *testing.T) {
	t.Parallel()
	view := testkit.Serve(t, func(o *server.Options) { o.MaxPayload = 64 << 10 }).Create(strings.Replace(docsView, "note]", "note, note as again]", 1))
	view.Work(worker.Options{})
	changeDocs(t, view, `{"id":1}`, fmt.Sprintf(`{"id":1,"note":%q}`, strings.Repeat("x", 40<<10)), `{"id":1}`)
	const row = `{"order":1,"note":null,"again":null}`
	if got, dead := tailOf(t, view), view.Dead(); !slices.Equal(got, []string{row, `{"$removed":["1"]}`, row}) || len(dead) != 1 || dead[0].Reason != "too_large" {
		t.Errorf("got %v, and the dead letters %+v", got, dead)
	}
}

func TestJoinsReadAView(t *testing.T) {
	t.Parallel()
	for _, pack := range []int{1, 10} {
		t.Run(fmt.Sprint("pack ", pack), func(t *testing.T) {
			t.Parallel()
			view := testkit.New(t, fmt.Sprintf("%soutput: {pack: %d}", docsView, pack))
			view.Work(worker.Options{})
			reader := func(file string) *testkit.Fixture {
				fx := *view
				fx.Create(file + "\nshards: 2").Work(worker.Options{})
				return &fx
			}
			asTable := reader("name: copy\nsettle: 1ms\ntables: {docs: {from: {join: docs}, key: order}}\nselect: [note]")
			asSource := reader("name: log\nsources: {docs: {from: {join: docs}}}\nselect: [note]")
			byNote := reader("name: wrong\ntables: {docs: {from: {join: docs}, key: note}}")

			for i, change := range []string{`{"id":1,"note":"a"}`, `{"id":1,"gone":true}`, `{"id":1,"note":"b"}`} {
				changeDocs(t, view, change)
				testkit.Eventually(t, "the copy has followed", func() bool { return len(asTable.Rows()) > i })
			}
			if got := tailOf(t, asTable); !slices.Equal(got, []string{`{"note":"a"}`, `{"$removed":["1"]}`, `{"note":"b"}`}) {
				t.Errorf("a view of the view gave %v", got)
			}
			report := asSource.AwaitSettled(3)
			if got := asSource.Rows(); !slices.Equal(got, []string{`{"note":"a"}`, `{"note":"b"}`}) || report.Sources[0].Filtered != 1 || len(asSource.Dead()) > 0 {
				t.Errorf("a source gave %v, and the counts %+v", got, report.Sources[0])
			}
			byNote.Await("a table with another key is refused", func(r *status.Report) bool {
				return strings.Contains(r.Router.Stopped, "table docs has the key note, but reads the view docs, which removes rows by id or order")
			})
		})
	}
}
