package backup_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/feed"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const shards = 12 // more than are copied at a time

// backUpUnderLoad takes a backup while pairs are fed, each a before its b. It returns
// how many pairs were stored when the backup began.
func backUpUnderLoad(t *testing.T, file string) (dir string, before int) {
	fx := testkit.New(t, file)
	w := fx.Work(worker.Options{})
	defer w.Crash()
	var sent atomic.Int64
	var stop atomic.Bool
	var feeding sync.WaitGroup
	feeding.Go(func() {
		for id := 0; !stop.Load(); id++ {
			for _, source := range []string{"a", "b"} {
				if err := fx.Feeder.Publish(t.Context(), feed.Record{Source: source, Data: []byte(ids(id, id+1)[0])}); err != nil {
					t.Error(err)
					return
				}
			}
			sent.Add(1)
			time.Sleep(200 * time.Microsecond)
		}
	})
	defer feeding.Wait()
	defer stop.Store(true)
	fx.Await("rows are being made", func(r *status.Report) bool { return r.Rows > 100 })
	// Every shard commits again between the first marks that are copied and the last.
	s, err := store.Open(t.Context(), meddler{fx.JS, "OBJ_JOIN_j", sync.OnceFunc(func() {
		then := fx.Status().Rows
		fx.Await("more rows are made", func(r *status.Report) bool { return r.Rows > then+100 })
	})}, fx.Spec, provision.Inspect)
	testkit.Must(t, err)
	before = int(sent.Load())
	return take(t, s), before
}

func TestBackupUnderLoadGoesOnExactlyOnce(t *testing.T) {
	t.Parallel()
	file := fed + fmt.Sprint("shards: ", shards)
	dir, before := backUpUnderLoad(t, file)
	fx := revive(t, dir, file)
	fx.Work(worker.Options{})
	report := fx.Await("the logs are read", func(r *status.Report) bool { return r.Backlog == 0 })

	// Each log ends somewhere, so its rows are those of its first pairs.
	var want []string
	made := make([]uint64, shards)
	for id := 0; id < before || uint64(len(want)) < report.Sources[1].In; id++ {
		if n := subjects.Shard(shards, fmt.Sprint(id)); id < before || made[n] < report.Shards[n].Sources[1].In {
			want, made[n] = append(want, ids(id, id+1)...), made[n]+1
		}
	}
	sameRows(t, fx.Rows(), want)
}

func TestRoutedBackupUnderLoadGoesOnExactlyOnce(t *testing.T) {
	t.Parallel()
	file := routed + fmt.Sprint("shards: ", shards)
	dir, before := backUpUnderLoad(t, file)
	fx := revive(t, dir, file)

	var floor, sent uint64
	for n := range shards {
		decoder := shardlog.Decoder{Driven: true}
		for e, err := range fx.Store.Shard(n).Scan(t.Context(), 1, natsx.Forever-1) {
			testkit.Must(t, err)
			testkit.Must(t, decoder.Decode(e, func(event *shardlog.Event) {
				if floor = max(floor, event.Cursors["a"].Floor); event.Record != nil && event.Record.Source == "a" {
					sent++
				}
			}))
		}
	}
	if sent+1 < floor {
		t.Errorf("a bundle says that every shard has the records before %d, but the logs have only %d", floor, sent)
	}

	// The producer goes on where each of its streams ends.
	stored := func(source string) int {
		info, err := fx.Store.NATS.Stream("JOIN_j_FROM_" + source).Info(t.Context())
		testkit.Must(t, err)
		if int(info.State.LastSeq) < before {
			t.Errorf("%s has %d records of the %d from before the backup", source, info.State.LastSeq, before)
		}
		return int(info.State.LastSeq)
	}
	a, b := stored("a"), stored("b")
	all := max(a, b) + 10
	fx.Publish("a", ids(a, all)...)
	fx.Publish("b", ids(b, all)...)
	fx.Work(worker.Options{})
	fx.AwaitSettled(uint64(2 * all))
	sameRows(t, fx.Rows(), ids(0, all))
}

// meddler does something just as a stream begins to be read.
type meddler struct {
	jetstream.JetStream
	stream string
	meddle func()
}

func (m meddler) CreateConsumer(ctx context.Context, stream string, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	if stream == m.stream {
		m.meddle()
		ctx = context.WithoutCancel(ctx) // the request's time is up
	}
	return m.JetStream.CreateConsumer(ctx, stream, config)
}

func TestBackupOutlastsPruningAndTrimming(t *testing.T) {
	t.Parallel()
	const file = fed + "shards: 1"
	for _, stream := range []string{"OBJ_JOIN_j", "JOIN_j_IN_0", "JOIN_j_OUT"} {
		t.Run(stream, func(t *testing.T) {
			t.Parallel()
			fx := testkit.New(t, file)
			work := func(in uint64) {
				w := fx.Work(worker.Options{})
				fx.AwaitIn(in)
				w.Stop() // with a new snapshot, which replaces the last
			}
			fx.Publish("a", fmt.Sprintf(`{"id":0,"chunks":"%0700000d"}`, 2))
			fx.Publish("a", ids(1, 30)...)
			fx.Publish("b", ids(1, 10)...)
			work(39)
			fx.Publish("b", ids(10, 20)...)

			meddled := false
			s, err := store.Open(t.Context(), meddler{fx.JS, stream, sync.OnceFunc(func() {
				work(49)
				meddled = fx.Store.Shard(0).Trim(t.Context(), 48) == nil
			})}, fx.Spec, provision.Inspect)
			testkit.Must(t, err)
			restored := revive(t, take(t, s), file)
			if !meddled {
				t.Fatal("nothing was deleted during the backup")
			}
			restored.Publish("b", append(ids(20, 30), `{"id":0}`)...)
			restored.Work(worker.Options{})
			restored.AwaitSettled(60)
			sameRows(t, restored.Rows(), ids(0, 30))
		})
	}
}
