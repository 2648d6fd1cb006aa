package forward_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/forward"
)

func shortWindow(c *jetstream.StreamConfig) { c.Duplicates = 100 * time.Millisecond }

// forgetful commits nothing, like a forwarder that is killed before it can.
type forgetful struct{ forward.Outbox }

func (f forgetful) Commit(ctx context.Context, p *forwarding.Progress, revision uint64) (uint64, error) {
	if stored, _, err := f.Progress(ctx); err == nil && p.Sent > stored.Sent {
		return revision, nil
	}
	return f.Outbox.Commit(ctx, p, revision)
}

// sendAndCrash leaves a stream with so many messages, of which the progress has none that are new.
func (r *rig) sendAndCrash(stream string, messages uint64) {
	r.t.Helper()
	lanes := r.lanes()
	for i := range lanes {
		lanes[i].Outbox = forgetful{lanes[i].Outbox}
	}
	_, kill := r.startWith(lanes...)
	testkit.Eventually(r.t, "the rows are sent", func() bool {
		info, err := r.Store.NATS.Stream(stream).Info(r.t.Context())
		return err == nil && info.State.LastSeq >= messages
	})
	kill()
}

func TestOutageLongerThanTheWindow(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.{region}", billing(shortWindow))
	stop, _ := r.start()
	r.commit(rows(0, 900, 50)...)
	r.settles(900, 0, 0)
	stop()
	r.commit(rows(900, 1500, 50)...)
	r.sendAndCrash("BILLING", 1500)
	r.outlastWindow()
	r.commit(rows(1500, 1600, 50)...)
	r.start()
	r.settles(1600, 0, 0)
	r.holds("BILLING", rows(0, 1600, 50)...)
}

func TestFullTargetLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.{region}", billing(func(c *jetstream.StreamConfig) { c.MaxMsgs = 7 }))
	r.start()
	r.commit(rows(0, 20, 5)...)
	// Each lane stores its progress by itself, so one may say that it is blocked before the other has counted its rows.
	r.await("the rows that fit are counted", func(s *forwarded.State) bool { return s.Sent >= 7 })
	if s := r.awaitBlocked("maximum messages"); s.Sent != 7 || s.Backlog != 13 || s.Expired != 0 || s.Oldest.IsZero() {
		t.Errorf("got %+v", s)
	}
	r.setStream(billing(nil))
	r.settles(20, 0, 0)
	r.holds("BILLING", rows(0, 20, 5)...)
}

func TestMissingTargetLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.{region}")
	if err := r.prepare(); err == nil || !strings.Contains(err.Error(), `no stream holds billing.*, which is output.subject: create one, or add "create: true"`) {
		t.Fatalf("got %v", err)
	}
	r.setStream(billing(nil))
	r.start()
	r.commit(rows(0, 3, 2)...)
	r.settles(3, 0, 0)

	testkit.Must(t, r.JS.DeleteStream(t.Context(), "BILLING"))
	r.commit(rows(3, 9, 2)...)
	testkit.Eventually(t, "the forwarder has tried", func() bool { return strings.Contains(r.Log.String(), "rows cannot be sent") })
	if s := r.awaitBlocked("no stream holds billing.*"); s.Backlog != 6 {
		t.Errorf("got %+v", s)
	}
	r.setStream(billing(nil))
	r.settles(9, 0, 0)
	r.holds("BILLING", rows(3, 9, 2)...)
}

func TestStreamForEachRegion(t *testing.T) {
	t.Parallel()
	region := func(name string) jetstream.StreamConfig {
		return billing(func(c *jetstream.StreamConfig) { c.Name, c.Subjects = name, []string{"billing." + name} })
	}
	r := newRig(t, "subject: billing.{region}", region("eu"))
	r.start()
	r.commit(row(1, "eu", 0), row(1, "us", 1), row(1, "eu", 2))
	r.awaitBlocked("sending a row to billing.{region}: no stream holds the subject")
	r.holds("eu", row(1, "eu", 0))
	r.setStream(region("us"))
	if s := r.settles(3, 0, 0); !slices.Equal(s.Streams, []string{"eu", "us"}) {
		t.Errorf("got %+v", s)
	}
	r.holds("eu", row(1, "eu", 0), row(1, "eu", 2))
	r.holds("us", row(1, "us", 1))
}

// A work queue that is full pushes back. What it took of a round and has handed out is not sent again.
func TestWorkQueueThatFills(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.{region}", billing(func(c *jetstream.StreamConfig) {
		c.Retention, c.MaxMsgs, c.Duplicates = jetstream.WorkQueuePolicy, 4, 100*time.Millisecond
	}))
	consumer, err := r.JS.CreateConsumer(t.Context(), "BILLING", jetstream.ConsumerConfig{Durable: "user"})
	testkit.Must(t, err)
	stop, _ := r.start()
	want := []string{row(0, "eu", 0), row(0, "eu", 1), row(1, "eu", 2), row(2, "eu", 3), row(3, "eu", 4), row(4, "eu", 5)}
	r.commit(want...)
	if s := r.awaitBlocked("maximum messages"); !strings.Contains(s.RestsOnWindow, "BILLING is a work queue") {
		t.Errorf("got %+v", s)
	}
	stop()
	var got []string
	take := func(n int) {
		for range n {
			msg, err := consumer.Next(jetstream.FetchMaxWait(testkit.Patience))
			testkit.Must(t, err)
			testkit.Must(t, msg.DoubleAck(t.Context()))
			got = append(got, string(msg.Data()))
		}
	}
	take(4)
	r.outlastWindow()
	r.start()
	take(2)
	r.settles(6, 0, 0)
	if slices.Sort(got); !slices.Equal(got, want) || len(r.stored("BILLING")) > 0 {
		t.Errorf("got %q, and the queue has %d more", got, len(r.stored("BILLING")))
	}
}

func TestRowThatCanNeverBeSent(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.{region}", billing(func(c *jetstream.StreamConfig) { c.MaxMsgSize = 500 }))
	r.start()
	for i, c := range []struct{ row, reason string }{
		{row(1, strings.Repeat("x", 600), 0), "too large for stream BILLING"},
		{row(1, strings.Repeat(".", 400), 0), "its subject would have more than 1024 bytes"},
	} {
		r.commit(c.row, row(1, "eu", i))
		if s := r.settles(uint64(i+1), uint64(i+1), 0); !strings.Contains(s.LastRefusal.Reason, c.reason) || s.LastRefusal.Seq != r.marked[0]-2 {
			t.Errorf("got %+v", s.LastRefusal)
		}
	}
	r.holds("BILLING", row(1, "eu", 0), row(1, "eu", 1))
}

func TestSubscriberThatAnswersIsNoStream(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.{region}", billing(nil))
	seen := make(chan string, 100)
	_, err := r.JS.Conn().Subscribe("billing.*", func(msg *nats.Msg) {
		_ = msg.Respond([]byte(`{"error":{"code":500}}`)) // the test fails if the connection is closed
		seen <- msg.Header.Get(jetstream.MsgIDHeader)
	})
	testkit.Must(t, err)
	r.start()
	r.commit(rows(0, 50, 50)...)
	r.settles(50, 0, 0)
	for _, e := range r.stored("BILLING") {
		if id := <-seen; id != e.Header[jetstream.MsgIDHeader][0] {
			t.Fatalf("the subscriber saw %q for %v", id, e.Header)
		}
	}
}

func TestCreate(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.eu\ncreate: true")
	for n, subject := range []string{"billing.eu", "billing.{region}", "paid.{region}"} {
		stop, _ := r.use("create: true\nsubject: " + subject).start()
		r.commit(row(n, []string{"eu", "us", "us"}[n], n))
		r.settles(uint64(n+1), 0, 0)
		stop()
	}
	r.holds("JOIN_j_TO", row(0, "eu", 0), row(1, "us", 1), row(2, "us", 2))

	r.setStream(billing(func(c *jetstream.StreamConfig) { c.Subjects = []string{"own.>"} }))
	r.use("create: true\nsubject: own.{region}").start()
	r.commit(row(3, "eu", 3))
	r.settles(4, 0, 0)
	r.holds("BILLING", row(3, "eu", 3))
}

func TestBucketKeepsTheLatest(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: $KV.LAST.{region}\ncreate: true")
	r.start()
	r.commit(row(1, "other", 0), row(1, "aa:bb", 1), row(2, "aa:bb", 2))
	r.settles(3, 0, 0)
	bucket, err := r.JS.KeyValue(t.Context(), "LAST")
	testkit.Must(t, err)
	entry, err := bucket.Get(t.Context(), "aa=3Abb")
	if testkit.Must(t, err); string(entry.Value()) != row(2, "aa:bb", 2) {
		t.Errorf("got %s", entry.Value())
	}
}

func TestUnfitTargets(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.{region}", billing(func(c *jetstream.StreamConfig) { c.NoAck = true }))
	if err := r.prepare(); err == nil || !strings.Contains(err.Error(), "no_ack") {
		t.Errorf("got %v", err)
	}
	r.setStream(billing(func(c *jetstream.StreamConfig) {
		c.SubjectTransform = &jetstream.SubjectTransformConfig{Source: "billing.rows.*", Destination: "billing.a"}
	}))
	r.Create("name: loop\nkey: id\nselect: [id]\nsources: {a: {from: billing.a}, b: {from: billing.b}}\noutput:\n  subject: billing.rows.{id}")
	if err := r.prepare(); err == nil || !strings.Contains(err.Error(), "would read its own rows") {
		t.Errorf("got %v", err)
	}
}

// A process that was frozen wakes with rows in its hands, and a client keeps what it cannot send.
func TestNothingIsSentLateOrWhileDisconnected(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows", billing(nil))
	target, message := r.lanes()[0].Target, []*nats.Msg{{Subject: "billing.rows"}}
	if err := target.Send(t.Context(), message, time.Now().Add(-time.Millisecond))[0].Err; !natsx.IsTransient(err) {
		t.Errorf("past the deadline: got %v", err)
	}
	r.holds("BILLING")

	nc, err := nats.Connect(r.Server.ClientURL(), nats.ReconnectWait(time.Hour))
	testkit.Must(t, err)
	defer nc.Close()
	r.JS, err = jetstream.New(nc)
	testkit.Must(t, err)
	target = r.use("subject: billing.rows").lanes()[0].Target
	r.Server.Shutdown()
	testkit.Eventually(t, "the client notices", nc.IsReconnecting)
	sent := nc.Stats().OutMsgs
	if err := target.Send(t.Context(), message, time.Now().Add(time.Hour))[0].Err; !natsx.IsTransient(err) || nc.Stats().OutMsgs != sent {
		t.Errorf("disconnected: got %v, and %d messages are kept", err, nc.Stats().OutMsgs-sent)
	}
}

func TestRowsOfAJoinWithoutAKeyKeepTheirOrder(t *testing.T) {
	t.Parallel()
	r := &rig{Fixture: testkit.Serve(t, nil), t: t}
	r.setStream(billing(func(c *jetstream.StreamConfig) { c.MaxBytes = 1000 }))
	r.useFile("name: j\nshards: 2\nsources: {a: }\noutput: {subject: billing.rows}").start()
	want := []string{row(0, "eu", 0), row(0, strings.Repeat("x", 850), 1), row(0, "eu", 2)} // the second finds the target full
	r.commit(want...)
	r.awaitBlocked("maximum bytes")
	r.setStream(billing(nil))
	r.settles(3, 0, 0)
	r.holds("BILLING", want...)
}
