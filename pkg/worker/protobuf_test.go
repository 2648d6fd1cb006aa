package worker_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/jetjoin/jetjoin/internal/joinfile/load"
	"github.com/jetjoin/jetjoin/internal/ops/explain"
	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/jointest"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const orderJoin = `name: j
key: id
shards: 2
sources:
  a: {from: {subject: a, create: true}, format: protobuf, proto: {file: shop.proto, message: shop.Order}}
  b: {from: {subject: b, create: true}}
`

// loadOrders loads a join whose shop.Order has a 64-bit id and the given fields.
func loadOrders(t *testing.T, file, fields string) *join.Spec {
	t.Helper()
	dir := t.TempDir()
	source := `syntax = "proto3"; package shop; import "google/protobuf/timestamp.proto"; message Order { uint64 id = 1; ` + fields + " }"
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "shop.proto"), []byte(source), 0o600))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "j.yaml"), []byte(file), 0o600))
	spec, err := join.Load(filepath.Join(dir, "j.yaml"))
	testkit.Must(t, err)
	return spec
}

// order is a shop.Order with only an id, made by generated code of the official library.
func order(t *testing.T, id uint64) string {
	t.Helper()
	data, err := proto.Marshal(wrapperspb.UInt64(id))
	testkit.Must(t, err)
	return string(data)
}

func TestProtobufJoinsWithJSONOnA64BitKey(t *testing.T) {
	t.Parallel()
	const id uint64 = 1<<64 - 1
	for match, partner := range map[string]string{"one": `{"id":%d}`, "all": `{"id":%d}`, "collect\ntimeout: 1s": `[{"id":%d}]`} {
		t.Run(strings.Fields(match)[0], func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			fleet, err := jointest.Start(ctx, loadOrders(t, orderJoin+"match: "+match, ""))
			testkit.Must(t, err)
			defer fleet.Close()
			fleet.AddWorker(worker.Options{})
			testkit.Must(t, fleet.Publish(ctx, "b", fmt.Sprintf(`{"id":%d}`, id-1), fmt.Sprintf(`{"id":%d}`, id)))
			testkit.Must(t, fleet.Publish(ctx, "a", order(t, id)))
			row, err := fleet.NextRow(ctx)
			testkit.Must(t, err)
			equal(t, "row", row, fmt.Sprintf(`{"a":{"id":%d},"b":`+partner+"}", id, id))
		})
	}
}

func TestProtobufTimestampIsATime(t *testing.T) {
	t.Parallel()
	file := strings.ReplaceAll(orderJoin, "{from:", "{time: at, from:") + "select: [a:at]"
	fleet, err := jointest.Start(t.Context(), loadOrders(t, file, "google.protobuf.Timestamp at = 2;"))
	testkit.Must(t, err)
	defer fleet.Close()
	fleet.AddWorker(worker.Options{})
	testkit.Must(t, fleet.Publish(t.Context(), "a", order(t, 1)+"\x12\x06\x08\x80\xe2\xcf\xaa\x06"))
	testkit.Must(t, fleet.Publish(t.Context(), "b", `{"id":1,"at":1700000001}`))
	row, err := fleet.NextRow(t.Context())
	testkit.Must(t, err)
	equal(t, "row", row, `{"at":"2023-11-14T22:13:20Z"}`)
}

func TestUndecodableBodyIsRetriedByTheStoredDescriptor(t *testing.T) {
	t.Parallel()
	ctx, fx := t.Context(), testkit.Serve(t, nil)
	file := strings.Replace(orderJoin, "shards: 2", "shards: 8", 1) // so that most are behind
	path := filepath.Join(t.TempDir(), "j.yaml")
	testkit.Must(t, os.WriteFile(path, []byte(file), 0o600))
	alone, err := load.JoinFile(path, load.IfPresent)
	testkit.Must(t, err)
	_, err = feed.New(ctx, fx.JS, alone, feed.Options{})
	mentions(t, fmt.Sprint(err), "no stored descriptor of shop.Order", "shop.proto")

	mistaken := loadOrders(t, file, "int32 note = 2;")
	_, err = store.Open(ctx, fx.JS, mistaken, provision.Create)
	testkit.Must(t, err)
	first := fx.Create(file).Work(worker.Options{})
	noted := order(t, 7) + "\x12\x02hi"
	fx.Publish("b", `{"id":7}`)
	fx.AwaitIn(1) // so that the key's shard gets nothing with the bodies
	fx.Publish("a", noted, `{ "id": 7 }`)
	fx.AwaitIn(3)
	first.Stop()
	for i, body := range []string{noted, `{ "id": 7 }`} {
		letter := fx.Dead()[i]
		equal(t, "the letter's bytes", string(letter.Raw), body)
		mentions(t, string(letter.Reason)+": "+letter.Detail, "invalid: the body cannot be decoded as shop.Order")
	}
	withoutFile := func() *store.Store {
		s, err := store.Open(ctx, fx.JS, alone, provision.Inspect)
		testkit.Must(t, err)
		return s
	}
	retried := func() int {
		summary, err := retry.Run(ctx, withoutFile(), retry.Options{})
		testkit.Must(t, err)
		return summary.Fed()
	}
	equal(t, "fed by the same descriptor", retried(), 0)

	fx.Spec = loadOrders(t, file, "string note = 2;")
	fx.Work(worker.Options{})
	fx.Publish("a", order(t, 8))
	fx.Await("every shard has read its log", func(r *status.Report) bool {
		return r.Sources[0].In >= 3 && r.Backlog == 0 && r.Router.Sources[0].Backlog == 0
	})
	equal(t, "rows before the retry", len(fx.Rows()), 0)
	equal(t, "fed by the corrected one", retried(), 1)
	equal(t, "fed a second time", retried(), 0)
	fx.AwaitIn(5)
	equal(t, "rows", strings.Join(fx.Rows(), " "), `{"a":{"id":7,"note":"hi"},"b":{"id":7}}`)
	story, err := explain.Keys(ctx, withoutFile(), []explain.Key{{"7"}}, explain.Options{Limit: 10})
	testkit.Must(t, err)
	mentions(t, strings.Join(story, "\n"), `{"id":7,"note":"hi"}`, "joined")
}

func TestRoutedBodyIsNoDeadLetterByALaterDescriptor(t *testing.T) {
	t.Parallel()
	fx := testkit.Serve(t, nil)
	_, err := store.Open(t.Context(), fx.JS, loadOrders(t, orderJoin, "string note = 2;"), provision.Create)
	testkit.Must(t, err)
	first := fx.Create(orderJoin).Work(worker.Options{})
	// Key 7 is of shard 0, and shard 1 has the dead letters of bodies.
	for n, source := range []string{"b", "a", "b"} {
		fx.Publish(source, map[string]string{"a": order(t, 7) + "\x12\x02hi", "b": `{"id":7}`}[source])
		fx.AwaitIn(uint64(n + 1))
	}
	first.Stop()

	fx.Spec = loadOrders(t, orderJoin, "int32 note = 2;")
	fx.Work(worker.Options{})
	fx.Publish("a", order(t, 8))
	fx.Await("shard 1 has the next record", func(r *status.Report) bool { return r.Shards[1].Waiting > 0 })
	equal(t, "dead letters", len(fx.Dead()), 0)
}
