package worker_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const smallStore = 4 << 20

// smallServers start a server whose storage is limited in each of the two ways.
var smallServers = map[string]func(*testing.T) *testkit.Fixture{
	"server": func(t *testing.T) *testkit.Fixture {
		return testkit.Serve(t, func(o *server.Options) { o.JetStreamMaxStore = smallStore })
	},
	"account": func(t *testing.T) *testkit.Fixture {
		fx := testkit.Serve(t, nil)
		testkit.Must(t, fx.Server.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{
			"": {MaxMemory: -1, MaxStore: smallStore, MaxStreams: -1, MaxConsumers: -1, MaxAckPending: -1, MemoryMaxStreamBytes: -1, StoreMaxStreamBytes: -1},
		}))
		return fx
	},
}

// hog has another stream take all the storage but about the given bytes, and returns it.
func hog(t *testing.T, fx *testkit.Fixture, spare int) jetstream.Stream {
	t.Helper()
	hog, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "HOG", Subjects: []string{"hog"}})
	testkit.Must(t, err)
	for {
		account, err := fx.JS.AccountInfo(t.Context())
		testkit.Must(t, err)
		room := smallStore - spare - int(account.Store)
		if room < 1000 {
			return hog
		}
		_, err = fx.JS.Publish(t.Context(), "hog", make([]byte, min(room-100, 16<<10)))
		testkit.Must(t, err)
	}
}

// tornPairs is enough for several batches.
const tornPairs = 2000

// tear returns a join of tornPairs pairs, whose worker has had a batch torn by a full store.
// Every tenth record of b is a dead letter besides.
func tear(t *testing.T, fx *testkit.Fixture, settings ...string) (testkit.Worker, jetstream.Stream) {
	t.Helper()
	const n = tornPairs
	fx.Create(pairs(append(settings, "timeout: 1h", "retries: 0")...))
	w := fx.Work(worker.Options{})
	fx.Publish("a", ids(0, n)...)
	fx.AwaitIn(uint64(n))
	w.Stop()
	var partners []string
	for i, id := range ids(0, n) {
		if partners = append(partners, id); i%10 == 0 {
			partners = append(partners, fmt.Sprintf(`{"no":%d}`, i))
		}
	}
	// Packed, they make each shard's first commit too large for the room. Small commits could fill the room exactly, and none be torn.
	var err error
	fx.Feeder, err = feed.New(t.Context(), fx.JS, fx.Spec, feed.Options{Pack: 1000})
	testkit.Must(t, err)
	fx.Publish("b", partners...)
	// The next worker would otherwise fill its reserve with the spare room, before any batch could be torn.
	testkit.Must(t, fx.Store.Snapshots.Reserve().Fill(t.Context(), 700<<10))
	full := hog(t, fx, 20_000)
	w = fx.Work(worker.Options{})
	// A torn batch gets no answer, and on a busy machine neither may a whole one before it.
	testkit.Eventually(t, "a commit has failed, and left output that no mark counts", func() bool {
		if !strings.Contains(fx.Log.String(), "a commit failed") {
			return false
		}
		stored, marked := len(fx.Rows())+len(fx.Dead()), fx.Status()
		return uint64(stored) > marked.Rows+marked.Sources[1].Dead["no_key"]
	})
	return w, full
}

// exactlyOnce is given the rows that were stored, and have been deleted since.
func exactlyOnce(t *testing.T, fx *testkit.Fixture, seen ...string) {
	t.Helper()
	const n = tornPairs
	report := fx.AwaitSettled(uint64(2*n + n/10))
	times := map[int]int{}
	for _, row := range append(fx.Rows(), seen...) {
		id, err := strconv.Atoi(regexp.MustCompile(`\d+`).FindString(row))
		testkit.Must(t, err)
		times[id]++
	}
	equal(t, "rows, keys among them, and rows counted", fmt.Sprint(len(fx.Rows())+len(seen), len(times), report.Rows), fmt.Sprint(n, n, n))
	letters := map[string]bool{}
	for _, l := range fx.Dead() {
		letters[string(l.Record)] = true
	}
	equal(t, "dead letters, and records among them", fmt.Sprint(len(fx.Dead()), len(letters)), fmt.Sprint(n/10, n/10))
}

func TestTornBatchRepeatsNothing(t *testing.T) {
	t.Parallel()
	for limit, serve := range smallServers {
		t.Run(limit+"/same owner", func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			_, full := tear(t, fx, "shards: 2")
			testkit.Must(t, full.Purge(t.Context()))
			exactlyOnce(t, fx)
		})
		t.Run(limit+"/next owner, with other settings", func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			w, full := tear(t, fx, "shards: 2", "output: {pack: 7}")
			w.Crash()
			fx.Create(pairs("shards: 2", "timeout: 1h", "retries: 0", "select: [id]", "output: {pack: 3}")).Work(worker.Options{})
			testkit.Must(t, full.Purge(t.Context()))
			exactlyOnce(t, fx)
		})
	}
}

func TestTornRowsThatAReaderHasTakenAreNotMadeAgain(t *testing.T) {
	t.Parallel()
	fx := smallServers["account"](t)
	_, full := tear(t, fx, "shards: 1") // so that no other shard is still counting
	testkit.Eventually(t, "the worker has looked, and waits for room", func() bool { return strings.Contains(fx.Log.String(), "cannot store a mark") })
	fx.Await("status says why", func(r *status.Report) bool { return strings.Contains(r.Text(), "the join is blocked") })
	seen := fx.Rows()
	last := stream(t, fx, outStream).CachedInfo().State.LastSeq
	testkit.Must(t, stream(t, fx, outStream).Purge(t.Context(), jetstream.WithPurgeSubject("join.j.out.>"), jetstream.WithPurgeSequence(last+1)))
	testkit.Must(t, full.Purge(t.Context()))
	exactlyOnce(t, fx, seen...)
}

func TestTornBatchesGiveTheirSlotsBack(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string]bool{"same owner": false, "next owner": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fx := testkit.Serve(t, func(o *server.Options) {
				o.JetStreamMaxStore, o.JetStreamLimits.MaxBatchInflightPerStream = smallStore, 1
			})
			w, full := tear(t, fx, "shards: 2")
			if crash {
				w.Crash()
				fx.Work(worker.Options{})
			}
			testkit.Must(t, full.Purge(t.Context()))
			exactlyOnce(t, fx)
		})
	}
}

func TestServerWithSmallBatches(t *testing.T) {
	t.Parallel()
	for _, size := range []int{500, 10} {
		t.Run(strconv.Itoa(size), func(t *testing.T) {
			t.Parallel()
			fx := testkit.Serve(t, func(o *server.Options) { o.JetStreamLimits.MaxBatchSize = size })
			fx.Create(pairs("timeout: 1h", "retries: 0", "select: [id]"))
			n := 6 * size
			fx.Publish("a", ids(0, n)...)
			fx.Publish("b", ids(0, n)...)
			fx.Work(worker.Options{})
			fx.AwaitSettled(uint64(2 * n))
			sameRows(t, fx.Rows(), ids(0, n))
		})
	}
}

// fillWithPairs feeds large pairs with small rows until the storage is full, and
// returns how many are whole.
func fillWithPairs(t *testing.T, fx *testkit.Fixture) (to int) {
	t.Helper()
	for ; ; to++ {
		data := fmt.Appendf(nil, `{"id":%d,"pad":"%s"}`, to, testkit.Noise(8000))
		if err := fx.Feeder.Publish(t.Context(), feed.Record{Source: "a", Data: data}, feed.Record{Source: "b", Data: data}); errors.Is(err, natsx.ErrFull) {
			return to
		} else if err != nil {
			t.Fatal(err)
		}
		if to == 50 { // so that some of it is settled, however slow the worker
			fx.Await("the first have joined", func(r *status.Report) bool { return r.Rows >= 50 })
		}
	}
}

func TestJoinThatFillsTheStorageTrimsAndGoesOn(t *testing.T) {
	t.Parallel()
	for limit, serve := range smallServers {
		for name, replace := range map[string]bool{"same worker": false, "new worker": true} {
			t.Run(limit+"/"+name, func(t *testing.T) {
				t.Parallel()
				fx := serve(t).Create(pairs("shards: 2", "timeout: 1h", "retries: 0", "select: [id]", "keep: 3s"))
				w := fx.Work(worker.Options{})
				fx.Publish("a", ids(1e6, 1e6+50)...)
				fx.AwaitIn(50)
				whole := fillWithPairs(t, fx)
				for err := error(nil); err == nil; { // to the last byte
					_, err = fx.JS.Publish(t.Context(), "join.j.log.0.tick", nil)
				}
				if replace {
					w.Crash()
					fx.Work(worker.Options{})
				}
				testkit.Eventually(t, "the join has made room", func() bool {
					account, err := fx.JS.AccountInfo(t.Context())
					return err == nil && account.Store < smallStore/2
				})
				fx.Publish("b", ids(1e6, 1e6+50)...)
				fx.Await("all have joined", func(r *status.Report) bool { return r.Backlog == 0 && r.Rows >= uint64(whole+50) })
				rows := slices.DeleteFunc(fx.Rows(), func(row string) bool { return row == ids(whole, whole+1)[0] }) // it may be whole or not
				sameRows(t, rows, append(ids(0, whole), ids(1e6, 1e6+50)...))
			})
		}
	}
}

func TestStatusNamesAFullOutputUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	fx := testkit.New(t, pairs("timeout: 1h", "retries: 0", "max_bytes: 1MB"))
	fx.Work(worker.Options{})
	for id := range 12 {
		for _, source := range []string{"a", "b"} {
			fx.Publish(source, fmt.Sprintf(`{"id":%d,"pad":"%s"}`, id, strings.Repeat("x", 50_000)))
		}
	}
	mentions(t, fx.Await("status says so", func(r *status.Report) bool { return r.Blocked != "" }).Text(), "the join is blocked", outStream)
	seen := len(fx.Rows())
	testkit.Must(t, stream(t, fx, outStream).Purge(t.Context(), jetstream.WithPurgeSubject("join.j.out.>")))
	fx.Await("it goes on", func(r *status.Report) bool { return r.Blocked == "" && r.Rows == 12 })
	equal(t, "rows in all", seen+len(fx.Rows()), 12)
}

func TestRoutedJoinThatFillsTheStorageTrimsAndGoesOn(t *testing.T) {
	t.Parallel()
	file := strings.ReplaceAll(routed("shards: 2", "timeout: 1h", "retries: 0", "keep: 2s"), "{subject", "{create: true, subject")
	fx := smallServers["account"](t).Create(file)
	fx.Work(worker.Options{})
	fx.Publish("a", ids(1e6, 1e6+1)...)
	fx.AwaitIn(1)
	whole := fillWithPairs(t, fx)
	testkit.Eventually(t, "the join has made room", func() bool {
		account, err := fx.JS.AccountInfo(t.Context())
		return err == nil && account.Store < smallStore/2
	})
	fx.Await("all have joined", func(r *status.Report) bool { return r.Rows >= uint64(whole) })
	sameRows(t, slices.DeleteFunc(fx.Rows(), func(row string) bool { return row == ids(whole, whole+1)[0] }), ids(0, whole))
}

// A server that restarts tries the rest of a torn batch, and keeps whichever messages fit.
func TestRestartAfterATearLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	config := filepath.Join(dir, "nats.conf")
	testkit.Must(t, os.WriteFile(config, fmt.Appendf(nil, "accounts {A {jetstream {max_file: %d}, users [{user: u, password: p}]}}\nno_auth_user: u", smallStore), 0o600))
	serve := func() *testkit.Fixture {
		return testkit.Serve(t, func(o *server.Options) {
			testkit.Must(t, o.ProcessConfigFile(config))
			o.JetStream, o.StoreDir = true, dir
		}).Create(pairs("shards: 1", "match: all", "timeout: 1h", "select: [a:*]"))
	}
	fx := serve()
	var want []string
	const rows = 96       // too many to be committed in steps
	for n := range rows { // small rows, among large ones
		a := fmt.Sprintf(`{"id":1,"n":%d,"pad":"%s"}`, n, strings.Repeat("x", n%10/9*28_000))
		fx.Publish("a", a)
		want = append(want, `{"a":`+a+`}`)
	}
	// Read at once they take few marks, so the restart drops more messages than precede the batch.
	w := fx.Work(worker.Options{})
	fx.AwaitIn(rows)
	testkit.Eventually(t, "the reserve is full", func() bool { return stream(t, fx, "OBJ_JOIN_j").CachedInfo().State.Bytes > 600_000 })
	hog(t, fx, 130_000)
	fx.Publish("b", `{"id":1}`)
	testkit.Eventually(t, "the batch is torn", func() bool { return stream(t, fx, outStream).CachedInfo().State.Msgs > 2 })
	w.Crash()
	torn := len(fx.Rows())
	fx.Server.Shutdown()
	fx.Server.WaitForShutdown()

	fx = serve()
	if kept := len(fx.Rows()); kept <= torn { // mostly the small ones; all, if it has not counted the other streams yet
		t.Fatalf("%d rows were torn, and the restart has made that %d: want more", torn, kept)
	}
	testkit.Must(t, fx.JS.DeleteStream(t.Context(), "HOG"))
	fx.Work(worker.Options{})
	fx.AwaitSettled(rows + 1)
	sameRows(t, fx.Rows(), want)
}

func TestNewSettingsWaitForRoomAndTheShardGoesOn(t *testing.T) {
	t.Parallel()
	fx := smallServers["account"](t).Create(pairs("shards: 1", "timeout: 1h", "retries: 0", "select: [id]"))
	w := fx.Work(worker.Options{})
	for id := range 50 {
		fx.Publish("a", fmt.Sprintf(`{"id":%d,"pad":"%s"}`, id, strings.Repeat("x", 8000)))
	}
	fx.AwaitIn(50)
	w.Stop()
	fx.Publish("b", ids(0, 50)...)
	hog(t, fx, 100_000)
	fx.Create(pairs("shards: 1", "timeout: 2h", "retries: 0", "select: [id]")).Work(worker.Options{})
	fx.AwaitSettled(100)
	sameRows(t, fx.Rows(), ids(0, 50))
	mentions(t, fx.Log.String(), "keeps its earlier settings")
}

func TestStatusSaysWhenTheRouterHasNoRoom(t *testing.T) {
	t.Parallel()
	fx := smallServers["account"](t)
	_, err := fx.JS.CreateStream(t.Context(), jetstream.StreamConfig{Name: "SHOP", Subjects: []string{"shop.>"}})
	testkit.Must(t, err)
	fx.Create(routed("shards: 1", "timeout: 1h", "retries: 0"))
	produce(t, fx, "shop.a", `{"id":0,"pad":"`+testkit.Noise(500_000)+`"}`)
	produce(t, fx, "shop.b", ids(0, 1)...)
	full := hog(t, fx, 450_000)
	fx.Work(worker.Options{})
	fx.Await("status says so", func(r *status.Report) bool { return r.Blocked == natsx.FullStorage })
	testkit.Must(t, full.Purge(t.Context()))
	fx.AwaitSettled(2)
	sameRows(t, fx.Rows(), ids(0, 1))
}
