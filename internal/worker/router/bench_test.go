package router_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/router"
)

// watchedShard passes on the cursors of each bundle that has been stored.
type watchedShard struct {
	router.Shard
	stored chan<- shardlog.Cursors
}

func (s watchedShard) AppendBundle(ctx context.Context, kind shardlog.Kind, previous uint64, bundle []byte) (uint64, error) {
	seq, err := s.Shard.AppendBundle(ctx, kind, previous, bundle)
	label, _, _ := shardlog.ReadLabel(bundle)
	select {
	case s.stored <- label.Cursors:
	case <-ctx.Done():
	}
	return seq, err
}

// benchFixture creates a join of a.x and b.x, which are in a stream each or share one.
func benchFixture(b *testing.B, shared bool) *testkit.Fixture {
	b.Helper()
	fx, text, streams := testkit.Serve(b, nil), file("timeout: 1h"), map[string][]string{"A": {"a.x"}, "B": {"b.x"}}
	if shared {
		text, streams = strings.ReplaceAll(text, "stream: B", "stream: A"), map[string][]string{"A": {"a.x", "b.x"}}
	}
	for stream, subjects := range streams {
		_, err := fx.JS.CreateStream(b.Context(), jetstream.StreamConfig{Name: stream, Subjects: subjects})
		testkit.Must(b, err)
	}
	return fx.Create(text)
}

// routeAlone runs a router and no owners. await returns once a bundle is past a sequence in each stream.
func routeAlone(b *testing.B, fx *testkit.Fixture) (await func(seq int)) {
	b.Helper()
	config, stored, ended := router.In(fx.Store, slog.New(slog.DiscardHandler)), make(chan shardlog.Cursors, 64), make(chan struct{})
	for n, shard := range config.Shards {
		config.Shards[n] = watchedShard{shard, stored}
	}
	go func() {
		defer close(ended)
		_ = router.Run(b.Context(), nil, config) // await reports an early end
	}()
	b.Cleanup(func() { <-ended })
	return func(seq int) {
		for {
			select {
			case c := <-stored:
				if min(c["a"].Seq, c["b"].Seq) > uint64(seq) {
					return
				}
			case <-ended:
				b.Fatal("the router has failed")
			}
		}
	}
}

// message returns the nth message of the two streams, which take turns.
func message(n, records int) *nats.Msg {
	var data bytes.Buffer
	for i := range records {
		fmt.Fprintf(&data, `{"id":%d,"time":%d,"name":"customer %x","note":"neither long nor short, as is usual"}`+"\n", n/2*records+i, 1_700_000_000_000+n, n*i)
	}
	return &nats.Msg{Subject: [...]string{"a.x", "b.x"}[n%2], Data: data.Bytes()}
}

// BenchmarkBacklog times a record, of the router and the server together.
func BenchmarkBacklog(b *testing.B) {
	for _, pack := range []int{1, 100} {
		b.Run(fmt.Sprint("pack=", pack), func(b *testing.B) {
			fx, messages := benchFixture(b, false), b.N/pack/2*2+2
			for n := range messages {
				_, err := fx.JS.PublishMsgAsync(message(n, pack), jetstream.WithStallWait(testkit.Patience))
				testkit.Must(b, err)
			}
			<-fx.JS.PublishAsyncComplete()
			b.ReportAllocs()
			b.ResetTimer()
			routeAlone(b, fx)(messages / 2)
			b.StopTimer()
		})
	}
}

// BenchmarkTrickle gives the median delay of a pair, from the user's streams to a shard's log, at 200 records a second.
func BenchmarkTrickle(b *testing.B) {
	for name, perPair := range map[string]int{"two streams": 1, "one stream": 2} {
		b.Run(name, func(b *testing.B) {
			fx := benchFixture(b, perPair == 2)
			await := routeAlone(b, fx)
			var delays []time.Duration
			for due := time.Tick(10 * time.Millisecond); b.Loop(); <-due {
				start, pair := time.Now(), len(delays)
				testkit.Must(b, fx.JS.Conn().PublishMsg(message(2*pair, 1)))
				testkit.Must(b, fx.JS.Conn().PublishMsg(message(2*pair+1, 1)))
				await((pair + 1) * perPair)
				delays = append(delays, time.Since(start))
			}
			slices.Sort(delays)
			b.ReportMetric(float64(delays[len(delays)/2].Microseconds()), "µs-median")
		})
	}
}
