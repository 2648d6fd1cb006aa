package router_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/router"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

// routeBy runs a router alone until a shard's log has a record.
func routeBy(t *testing.T, fx *testkit.Fixture, rules format.Version, shard int, last string) {
	t.Helper()
	stop := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		config := router.In(fx.Store, func() format.Version { return rules }, slog.New(slog.DiscardHandler))
		if err := router.Run(context.WithoutCancel(t.Context()), stop, config); err != nil {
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
				text += fmt.Sprintf("%d:%s ", e.Version(), event.Record.Data)
			}
		}))
	}
	return text
}

// What has no key goes to shard 1. The other's log is purged, so that it is behind.
func TestMessageIsReadAgainByTheRulesThatFirstReadIt(t *testing.T) {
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
	routeBy(t, fx, format.First, 1, before)
	purge()
	_, first, second := array(2)
	routeBy(t, fx, format.Second, 1, second)
	purge()
	routeBy(t, fx, format.First, 0, first) // it has not heard of the new rules, but the cursors have

	equal(t, "shard 0", logged(t, fx, 0), "2:"+first+" ")
	equal(t, "shard 1", logged(t, fx, 1), "1:"+before+" 2:"+second+" ")
}
