package worker_test

import (
	"encoding/base64"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// This file uses only what the release before has too, so that a copy of it measures that release.

var benchWaiting = flag.Int("waiting", 5_000_000, "how many records wait in the benchmarks' one shard")

const benchRecordSize = 200

// queue is a join of one shard in which a fixed number of records wait, and leave in the order that they came.
type queue struct {
	*testkit.Fixture
	b            *testing.B
	random       *rand.ChaCha8
	oldest, next int
}

// newQueue returns a full queue, and its worker.
func newQueue(b *testing.B, keep string) (*queue, testkit.Worker) {
	fx := testkit.New(b, "{name: j, key: id, shards: 1, timeout: 24h, retries: 0, max_waiting: 100GB, keep: "+keep+
		", select: [id], output: {pack: 1000}, sources: {a: {}, b: {}}}")
	var err error
	fx.Feeder, err = feed.New(b.Context(), fx.JS, fx.Spec, feed.Options{Pack: 1000})
	testkit.Must(b, err)
	q, w := &queue{Fixture: fx, b: b, random: rand.NewChaCha8([32]byte{})}, fx.Work(worker.Options{})
	for q.next < *benchWaiting {
		q.feed(min(100_000, *benchWaiting-q.next), 0)
		q.catchUp()
	}
	return q, w
}

// feed publishes new records, which do not compress, and then partners for the oldest.
func (q *queue) feed(arrivals, partners int) {
	records, pad := make([]feed.Record, 0, arrivals+partners), make([]byte, (benchRecordSize-24)*3/4)
	for range arrivals {
		_, _ = q.random.Read(pad) // which never fails
		records = append(records, feed.Record{Source: "a", Data: fmt.Appendf(nil, `{"id":%8d,"pad":"%s"}`, q.next, base64.StdEncoding.EncodeToString(pad))})
		q.next++
	}
	for range partners {
		records = append(records, feed.Record{Source: "b", Data: fmt.Appendf(nil, `{"id":%d}`, q.oldest)})
		q.oldest++
	}
	testkit.Must(q.b, q.Feeder.Publish(q.b.Context(), records...))
}

func (q *queue) catchUp() { q.AwaitIn(uint64(q.next + q.oldest)) }

func (q *queue) snapshotSeq() (snapshot, mark uint64) {
	m, _, err := q.Store.Shard(0).Mark(q.b.Context())
	testkit.Must(q.b, err)
	return m.Snapshot.Seq, m.Seq
}

// longestPause has 10,000 records a second arrive, and as many leave, until done is true.
// It returns the longest time between two messages of rows.
func (q *queue) longestPause(done func() bool) (longest time.Duration) {
	q.feed(1, 1)
	q.catchUp()
	before := len(q.Output(subjects.Rows("j")))
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for n := 0; n%25 > 0 || !done(); n++ {
		<-ticker.C
		q.feed(100, 100)
	}
	q.catchUp()
	rows := q.Output(subjects.Rows("j"))
	for i := before + 1; i < len(rows); i++ {
		longest = max(longest, rows[i].Stamp.Sub(rows[i-1].Stamp))
	}
	return longest
}

// BenchmarkPause reports how long a shard with many waiting records makes no row. First it does so over at least
// 15 seconds and one whole snapshot, which a short keep brings about. Then the shard is handed to another worker.
func BenchmarkPause(b *testing.B) {
	q, w := newQueue(b, "4s")
	var atSnapshot, atHandover time.Duration
	for b.Loop() {
		start := time.Now()
		_, first := q.snapshotSeq()
		atSnapshot = max(atSnapshot, q.longestPause(func() bool {
			snapshot, _ := q.snapshotSeq()
			return snapshot > first+10 && time.Since(start) > 15*time.Second
		}))

		var stopped atomic.Bool
		var rowsThen uint64
		leaving := w
		w = q.Work(worker.Options{})
		time.AfterFunc(3*time.Second, func() {
			leaving.Stop()
			stopped.Store(true)
		})
		atHandover = max(atHandover, q.longestPause(func() bool {
			if !stopped.Load() {
				return false
			}
			rows := q.Status().Rows
			if rowsThen == 0 {
				rowsThen = rows
			}
			return rows > rowsThen+30_000
		}))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(atSnapshot.Milliseconds()), "ms/snapshot")
	b.ReportMetric(float64(atHandover.Milliseconds()), "ms/handover")
}

// BenchmarkObjectStoreWrites reports the bytes that go to the object store for each byte that waits, while every
// waiting record is replaced once. It counts the reserve apart, since that is filled once and stays.
func BenchmarkObjectStoreWrites(b *testing.B) {
	q, _ := newQueue(b, "1m")
	var written, reserved atomic.Int64
	nc := q.Connect().Conn()
	sub, err := nc.Subscribe("$O.JOIN_j.>", func(m *nats.Msg) {
		if strings.HasSuffix(m.Subject, ".reserve") {
			reserved.Add(int64(len(m.Data)))
		} else {
			written.Add(int64(len(m.Data)))
		}
	})
	testkit.Must(b, err)
	testkit.Must(b, sub.SetPendingLimits(-1, -1))
	testkit.Must(b, nc.Flush())
	for b.Loop() {
		for end := q.oldest + *benchWaiting; q.oldest < end; q.catchUp() {
			n := min(50_000, *benchWaiting, end-q.oldest)
			q.feed(n, n)
		}
	}
	testkit.Must(b, nc.Flush())
	waited := float64(q.oldest * benchRecordSize)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(written.Load())/waited, "B/waiting-B")
	b.ReportMetric(float64(reserved.Load())/waited, "reserve-B/waiting-B")
}
