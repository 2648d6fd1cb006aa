package router_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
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

// The orders' keys are of shard 0, and shard 1 gets the bodies that cannot be decoded.
func TestBodyIsARecordOrADeadLetterWhenTheDescriptorIsMendedAfterACrash(t *testing.T) {
	t.Parallel()
	for missed := range 2 {
		t.Run(fmt.Sprint("shard ", missed, " misses the last bundle"), func(t *testing.T) {
			t.Parallel()
			fx := serve(t)
			useOrders(t, fx, "int32")
			keys := keysOf(0, 60) // each takes one byte
			for i, key := range keys {
				publish(t, fx, "a.x", nil, string([]byte{8, byte(key)})+[]string{"\x12\x02hi", ""}[i%2])
			}
			config := router.In(fx.Store, slog.New(slog.DiscardHandler))
			config.Shards[missed] = cutOff{config.Shards[missed], config.Shards[1-missed]}
			if err := router.Run(t.Context(), nil, config); !errors.Is(err, errCutOff) {
				t.Fatalf("got %v", err)
			}

			useOrders(t, fx, "string")
			fx.Work(worker.Options{})
			last := keysOf(1, 1)[0]
			produce(t, fx, "b.x", append(slices.Clone(keys), last)...)
			report := fx.Await("both shards have read b, which came last", func(r *status.Report) bool { return r.Sources[1].In == uint64(len(keys)+1) })
			equal(t, "orders read", report.Sources[0].In, uint64(len(keys)))
			equal(t, "rows and dead letters", len(fx.Rows())+len(fx.Dead()), len(keys))

			summary, err := retry.Run(t.Context(), fx.Store, retry.Options{})
			testkit.Must(t, err)
			if summary.Fed() == 0 || summary.Fed() != len(fx.Dead()) {
				t.Errorf("%d of %d dead letters were fed again", summary.Fed(), len(fx.Dead()))
			}
			fx.Await("every order has joined", func(r *status.Report) bool { return r.Rows == uint64(len(keys)) && r.Waiting == 1 })
		})
	}
}
