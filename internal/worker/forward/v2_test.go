package forward_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/pkg/subjects"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// While workers are replaced, a forwarder of the second version sends rows that have fingerprints.
func TestProgressAndIDsOfTheSecondVersion(t *testing.T) {
	t.Parallel()
	for name, consumed := range map[string]bool{"rows in doubt are found": false, "or repeated with their ids": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newShop(t, billing(func(c *jetstream.StreamConfig) { c.MaxMsgSize = 1 }))
			w := r.Create(shopJoin + "  pack: 1").Work(worker.Options{})
			r.produceA(0, 2)
			r.produceB(0, 2)
			r.settles(0, 8, 0)
			w.Stop()

			if consumed {
				r.setStream(billing(nil))
			} else {
				r.setStream(billing(shortWindow))
			}
			rows := r.Output(subjects.Rows("j"))
			for _, e := range rows[:5] {
				msg := &nats.Msg{Subject: "billing.rows", Header: nats.Header{"Join-Key": e.Header["Join-Key"]}, Data: e.Data}
				_, err := r.JS.PublishMsg(t.Context(), msg, jetstream.WithMsgID(fmt.Sprintf("j.%d.%d", e.Stamp.UnixNano(), e.Seq)))
				testkit.Must(t, err)
			}
			want := 8 + 4
			if consumed {
				testkit.Must(t, r.Store.NATS.Stream("BILLING").Purge(t.Context()))
				want -= 5
			} else {
				r.outlastWindow()
			}
			for _, lane := range r.lanes() {
				testkit.Must(t, r.Store.Bucket.ForgetKey(t.Context(), lane.Lane.Key()))
			}
			_, err := r.Store.Bucket.PutKey(t.Context(), names.UndividedProgressKey,
				[]byte(`{"version":2,"subject":"billing.rows","next":1,"shards":[{},{}],"blocked":"sending a row to billing.secret: it is full"}`))
			testkit.Must(t, err)
			if s := r.await("it is blocked", func(s *forwarded.State) bool { return s.Blocked != "" }); strings.Contains(s.Blocked, "secret") {
				t.Errorf("got %+v", s)
			}

			r.Work(worker.Options{})
			r.produceA(2, 3)
			r.produceB(2, 3)
			r.settles(12, 0, 0)
			if p := r.progress(1); len(r.stored("BILLING")) != want || p.Version != version.Newest {
				t.Errorf("the target has %d rows, want %d, and the progress is %+v", len(r.stored("BILLING")), want, p)
			}
			old, err := r.Store.Bucket.Key(t.Context(), names.UndividedProgressKey)
			if testkit.Must(t, err); !strings.HasPrefix(string(old.Data), `{"version":3,`) || strings.Contains(string(old.Data), "secret") {
				t.Errorf("a forwarder of the second version would find %s", old.Data)
			}
		})
	}
}

const blankOfV2 = `{"version":2,"subject":"billing.rows","next":1,"shards":[{},{}]}`

// newRigOfV2 returns a join that has the progress of a forwarder of the second version.
func newRigOfV2(t *testing.T) *rig {
	r := newRig(t, "subject: billing.rows", billing(nil))
	r.Create(joinFile + "subject: billing.rows")
	_, err := r.Store.Bucket.PutKey(t.Context(), names.UndividedProgressKey, []byte(blankOfV2))
	testkit.Must(t, err)
	return r
}

func TestWorkerThatRefusesToStartLeavesTheSecondVersionAtWork(t *testing.T) {
	t.Parallel()
	r := newRigOfV2(t)
	join := testkit.Spec(t, joinFile+"subject: billing.rows\n  dead: nowhere.dead")
	if err := worker.Run(t.Context(), r.JS, join, worker.Options{Logger: slog.New(slog.DiscardHandler)}); err == nil || !strings.Contains(err.Error(), "nowhere.dead") {
		t.Fatalf("got %v, want a refusal of output.dead", err)
	}
	stored, err := r.Store.Bucket.Key(t.Context(), names.UndividedProgressKey)
	if testkit.Must(t, err); string(stored.Data) != blankOfV2 {
		t.Errorf("a forwarder of the second version would find %s", stored.Data)
	}
}

// A forwarder of the second version would send a pack whole, so it has to be stopped before the first pack is made.
func TestWorkerThatStartsOnFullStorageRetiresTheSecondVersionFirst(t *testing.T) {
	t.Parallel()
	r := newRigOfV2(t)
	ctx, bucket := t.Context(), r.Store.Bucket
	r.limitStorage(1)
	r.Work(worker.Options{})
	testkit.Eventually(t, "the worker has started", func() bool { return strings.Contains(r.Log.String(), "worker started") })
	r.limitStorage(-1)

	r.Publish("a", `{"id":1,"region":"eu"}`)
	r.Publish("b", `{"id":1,"n":0}`)
	r.settles(1, 0, 0)
	retired, err := bucket.Key(ctx, names.UndividedProgressKey)
	testkit.Must(t, err)
	lease, err := bucket.Key(ctx, names.LeaseKey(names.ShardJob(0)))
	if testkit.Must(t, err); lease.Seq < retired.Seq {
		t.Errorf("the worker took a shard at revision %d, and retired the second version only at %d", lease.Seq, retired.Seq)
	}
}

// limitStorage sets how many bytes the account may store. It has no limit with -1.
func (r *rig) limitStorage(bytes int64) {
	testkit.Must(r.t, r.Server.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{
		"": {MaxMemory: -1, MaxStore: bytes, MaxStreams: -1, MaxConsumers: -1, MaxAckPending: -1, MemoryMaxStreamBytes: -1, StoreMaxStreamBytes: -1},
	}))
}
