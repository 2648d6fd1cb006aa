package router_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ops/retry"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/router"
	"github.com/jetjoin/jetjoin/pkg/join"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// useOrders gives later workers a join of protobuf orders, whose note has a type.
func useOrders(t *testing.T, fx *testkit.Fixture, noteType string) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range map[string]string{
		"shop.proto": `syntax = "proto3"; message Order { uint64 id = 1; ` + noteType + " note = 2; }",
		"j.yaml":     "{name: j, key: id, shards: 2, sources: {a: {from: a.x, format: protobuf, proto: {file: shop.proto, message: Order}}, b: {from: b.x}}}",
	} {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	var err error
	fx.Spec, err = join.Load(filepath.Join(dir, "j.yaml"))
	testkit.Must(t, err)
	fx.Store, err = store.Open(t.Context(), fx.JS, fx.Spec, provision.Create)
	testkit.Must(t, err)
}

var errCutOff = errors.New("cut off")

// cutOff is a shard that takes no bundle from the source a's first message on. It fails once the other shard has one.
type cutOff struct {
	router.Shard
	other router.Shard
}

func (c cutOff) AppendBundle(ctx context.Context, kind shardlog.Kind, previous uint64, bundle []byte) (uint64, error) {
	if label, _, _ := shardlog.ReadLabel(bundle); label.Cursors["a"].Seq <= 1 {
		return c.Shard.AppendBundle(ctx, kind, previous, bundle)
	}
	for {
		if label, _, err := c.other.LastBundle(ctx, kind); err != nil || label.Cursors["a"].Seq > 1 {
			return 0, errors.Join(errCutOff, err)
		}
	}
}

// publishOrders publishes orders whose keys are of shard 0. Every other one has a note that is a string. Shard 1
// gets the bodies that cannot be decoded.
func publishOrders(t *testing.T, fx *testkit.Fixture, keys []int) {
	t.Helper()
	for i, key := range keys { // each takes one byte
		publish(t, fx, "a.x", nil, string([]byte{8, byte(key)})+[]string{"\x12\x02hi", ""}[i%2])
	}
}

func routerOf(fx *testkit.Fixture) router.Config {
	return router.In(fx.Store, slog.New(slog.DiscardHandler))
}

// crashWithout runs a router that stops when only the shard other than missed has a bundle of orders.
func crashWithout(t *testing.T, fx *testkit.Fixture, missed int) {
	t.Helper()
	config := routerOf(fx)
	config.Shards[missed] = cutOff{config.Shards[missed], config.Shards[1-missed]}
	if err := router.Run(t.Context(), nil, config); !errors.Is(err, errCutOff) {
		t.Fatalf("got %v", err)
	}
}

// wantEachOrderOnce starts a worker that can decode all the orders, and checks that each gives a row or a dead letter.
func wantEachOrderOnce(t *testing.T, fx *testkit.Fixture, keys []int) {
	t.Helper()
	useOrders(t, fx, "string")
	fx.Work(worker.Options{})
	produce(t, fx, "b.x", append(slices.Clone(keys), keysOf(1, 1)...)...)
	report := fx.Await("both shards have read b, which came last", func(r *status.Report) bool { return r.Sources[1].In == uint64(len(keys)+1) })
	equal(t, "orders read", report.Sources[0].In, uint64(len(keys)))
	equal(t, "rows and dead letters", len(fx.Rows())+len(fx.Dead()), len(keys))
}

func TestBodyIsARecordOrADeadLetterWhenTheDescriptorIsMendedAfterACrash(t *testing.T) {
	t.Parallel()
	for missed := range 2 {
		t.Run(fmt.Sprint("shard ", missed, " misses the last bundle"), func(t *testing.T) {
			t.Parallel()
			fx, keys := serve(t), keysOf(0, 60)
			useOrders(t, fx, "int32")
			publishOrders(t, fx, keys)
			crashWithout(t, fx, missed)
			wantEachOrderOnce(t, fx, keys)

			summary, err := retry.Run(t.Context(), fx.Store, retry.Options{})
			testkit.Must(t, err)
			if summary.Fed() == 0 || summary.Fed() != len(fx.Dead()) {
				t.Errorf("%d of %d dead letters were fed again", summary.Fed(), len(fx.Dead()))
			}
			fx.Await("every order has joined", func(r *status.Report) bool { return r.Rows == uint64(len(keys)) && r.Waiting == 1 })
		})
	}
}

// startRouter runs a router, and returns a function that stops it.
func startRouter(t *testing.T, config router.Config) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = router.Run(ctx, nil, config) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

// awaitCursor waits until a shard's last bundle has a cursor for a source that holds.
func awaitCursor(t *testing.T, fx *testkit.Fixture, shard int, source string, holds func(shardlog.Cursor) bool) {
	t.Helper()
	testkit.Eventually(t, "the shard has the cursor", func() bool {
		label, _, err := fx.Store.Shard(shard).LastBundle(t.Context(), shardlog.Router)
		return err == nil && holds(label.Cursors[source])
	})
}

func hasRead(c shardlog.Cursor) bool { return c.Seq > 1 }

func TestUndecodedBodyStaysListedForALogThatHadNoRoomForTheCursor(t *testing.T) {
	t.Parallel()
	fx, keys := serve(t), keysOf(0, 1)
	useOrders(t, fx, "int32")
	limitLog(t, fx, 0, 1)
	publishOrders(t, fx, keys)
	stop := startRouter(t, routerOf(fx))
	awaitCursor(t, fx, 1, "a", hasRead)
	publish(t, fx, "a.x", nil, "\xff") // for one more bundle
	awaitCursor(t, fx, 1, "a", func(c shardlog.Cursor) bool { return c.Seq > 2 })
	stop()

	limitLog(t, fx, 0, -1)
	wantEachOrderOnce(t, fx, keysOf(0, 2)) // the body that nothing decodes stands for the second
}

func TestUndecodedBodyStaysListedWhenItsStreamIsRestored(t *testing.T) {
	t.Parallel()
	fx, keys := serve(t), keysOf(0, 2)
	useOrders(t, fx, "int32")
	publishOrders(t, fx, keys[:1])
	restore := backUp(t, fx, "A")
	publish(t, fx, "a.x", nil, string([]byte{8, byte(keys[1])})) // shard 0 misses it, and the restore loses it
	crashWithout(t, fx, 0)
	restore()
	publishOrders(t, fx, keys[1:]) // with its sequence
	wantEachOrderOnce(t, fx, keys)
}

// stalled is a shard whose bundles of orders wait for a signal, as those of a paused router do.
type stalled struct {
	router.Shard
	reached, proceed, done chan struct{}
}

func stall(shard router.Shard) stalled {
	return stalled{shard, make(chan struct{}), make(chan struct{}), make(chan struct{})}
}

func (s stalled) AppendBundle(ctx context.Context, kind shardlog.Kind, previous uint64, bundle []byte) (uint64, error) {
	if label, _, _ := shardlog.ReadLabel(bundle); !hasRead(label.Cursors["a"]) {
		return s.Shard.AppendBundle(ctx, kind, previous, bundle)
	}
	defer close(s.done)
	close(s.reached)
	select {
	case <-s.proceed:
		_, err := s.Shard.AppendBundle(ctx, kind, previous, bundle)
		return 0, errors.Join(errCutOff, err)
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

// The old router sends shard 1 a dead letter, and the new one sends shard 0 the same message as a record.
func TestPausedRouterCannotShareAMessageWithOneThatDecodesIt(t *testing.T) {
	t.Parallel()
	fx, keys := serve(t), keysOf(0, 1)
	var shards [2][2]stalled // by router
	var stops []func()
	for i, noteType := range []string{"int32", "string"} {
		if useOrders(t, fx, noteType); i == 0 {
			publishOrders(t, fx, keys)
		}
		config := routerOf(fx)
		for n, shard := range config.Shards {
			shards[i][n] = stall(shard)
			config.Shards[n] = shards[i][n]
		}
		stops = append(stops, startRouter(t, config))
		<-shards[i][1-i].reached
	}
	for i, stop := range stops {
		close(shards[i][1-i].proceed)
		<-shards[i][1-i].done
		stop()
	}
	wantEachOrderOnce(t, fx, keys)
}
