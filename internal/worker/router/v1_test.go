package router_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/router"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// routeUntil runs a router alone until a shard's log has a record.
func routeUntil(t *testing.T, fx *testkit.Fixture, shard int, last string) {
	t.Helper()
	stop := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		if err := router.Run(context.WithoutCancel(t.Context()), stop, router.In(fx.Store, slog.New(slog.DiscardHandler))); err != nil {
			t.Error(err)
		}
	})
	defer running.Wait()
	defer close(stop)
	testkit.Eventually(t, "the record is routed", func() bool { return strings.Contains(logged(t, fx, shard), last) })
}

// logged returns the records of a shard's log, each after its bundle's version.
func logged(t *testing.T, fx *testkit.Fixture, shard int) (text string) {
	t.Helper()
	log := fx.Store.Shard(shard)
	bounds, err := log.Bounds(t.Context())
	testkit.Must(t, err)
	for e, err := range log.Scan(t.Context(), 1, bounds.Last) {
		testkit.Must(t, err)
		testkit.Must(t, new(shardlog.Decoder).Decode(e, func(event *shardlog.Event) {
			if event.Record != nil {
				text += fmt.Sprintf("%d:%s ", shardlog.LabelOf(e).Version, event.Record.Data)
			}
		}))
	}
	return text
}

// Version 1 took an array for one record without a key, which goes to shard 1. The other
// shard has not been sent that far, and later its log is purged, so that it is behind again.
func TestMessageThatVersion1HasRoutedIsNotSplitForOtherShards(t *testing.T) {
	t.Parallel()
	fx := serve(t).Create(file("shards: 2"))
	array := func(n int) (whole, first, second string) {
		first, second = fmt.Sprintf(`{"id":%d}`, keysOf(0, n)[n-1]), fmt.Sprintf(`{"id":%d}`, keysOf(1, n)[n-1])
		whole = "[" + first + "," + second + "]"
		publish(t, fx, "a.x", nil, whole)
		return whole, first, second
	}
	purge := func() { testkit.Must(t, stream(t, fx, subjects.InStream("j", 0)).Purge(t.Context())) }

	before, _, _ := array(1)
	bundle, err := shardlog.AppendBundle(nil, shardlog.Label{Version: version.First, Cursors: shardlog.Cursors{"a": {Seq: 2}}},
		shardlog.AppendItem(nil, &shardlog.Item{Record: record.Record{Source: "a", Data: []byte(before)}}))
	testkit.Must(t, err)
	_, err = fx.Store.Shard(1).AppendBundle(t.Context(), shardlog.Router, 0, bundle)
	testkit.Must(t, err)
	_, first, second := array(2)
	routeUntil(t, fx, 1, second)
	purge()
	routeUntil(t, fx, 0, first)

	equal(t, "shard 0", logged(t, fx, 0), "3:"+first+" ")
	equal(t, "shard 1", logged(t, fx, 1), "1:"+before+" 3:"+second+" ")
}
