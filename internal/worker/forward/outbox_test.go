package forward_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/forwarded"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/forward"
)

func pack(rows ...string) string { return strings.Join(rows, "\n") + "\n" }

// expire does to the rows so far what output.max_age does.
func (r *rig) expire() {
	testkit.Must(r.t, r.Store.NATS.Stream(names.OutStream("j")).Purge(r.t.Context(), jetstream.WithPurgeSubject(names.Rows("j"))))
}

func TestExpiredRowsAreCounted(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows\npack: 1", billing(nil))
	stop, _ := r.start()
	r.commit(rows(0, 4, 4)...)
	r.settles(4, 0, 0)
	stop()
	r.commit(row(0, "eu", 4), pack(row(1, "eu", 5), row(1, "eu", 6)))
	r.expire()
	r.commit(rows(7, 9, 4)...)
	if s := r.await("there is a state", func(*forwarded.State) bool { return true }); s.Expired != 3 || s.Backlog != 2 {
		t.Errorf("with no forwarder: got %+v", s)
	}
	stop, _ = r.start()
	r.settles(6, 0, 3)
	stop()
	if even, odd := r.progress(0), r.progress(1); even.Expired != 1 || odd.Expired != 2 || odd.LastExpiry.IsZero() {
		t.Errorf("got %+v and %+v", even, odd)
	}
}

func TestRowsOfATornBatchAreRows(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows", billing(nil))
	r.start()
	_, err := r.Store.NATS.Publish(t.Context(), &nats.Msg{Subject: names.Out("j", 0), Data: []byte(row(0, "eu", 0))})
	testkit.Must(t, err)
	r.commit() // a mark that is still short of it
	r.settles(1, 0, 0)
	r.made[0]++
	r.commit(row(2, "eu", 1))
	r.settles(2, 0, 0)
}

func TestSubjectIsAddedAndChanged(t *testing.T) {
	t.Parallel()
	r := newRig(t, "pack: 2", billing(shortWindow))
	r.commit(rows(0, 5, 5)...)
	r.expire()
	r.commit(pack(row(1, "eu", 5), row(1, "us", 6)), row(1, "eu", 7))

	r.use("subject: billing.{region}").sendAndCrash("BILLING", 3)
	if second := r.stored("BILLING")[1]; second.Subject != "billing.us" || len(second.Header) != 2 { // its id and its label
		t.Errorf("a row of an earlier pack is sent as %+v", second)
	}
	r.outlastWindow()
	r.use("subject: paid.{region}\ncreate: true").start()
	r.commit(row(1, "eu", 8))
	r.settles(4, 0, 0)
	r.holds("BILLING", row(1, "eu", 5), row(1, "us", 6), row(1, "eu", 7))
	r.holds("JOIN_j_TO", row(1, "eu", 8))
	if s := r.use("pack: 1").settles(4, 0, 0); s.Subject != "paid.{region}" || s.Streams[0] != "JOIN_j_TO" {
		t.Errorf("by the settings that the join was created with: got %+v", s)
	}
}

func TestPacksGoWhole(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows\npack: 2", billing(shortWindow))
	testkit.Must(t, r.prepare())
	want := []string{pack(row(1, "eu", 0), row(3, "eu", 1)), pack(row(1, "eu", 2)), pack(row(2, "eu", 3), row(2, "eu", 4))}
	r.commit(want...)
	r.sendAndCrash("BILLING", 3)
	r.outlastWindow()
	r.start()
	r.settles(5, 0, 0)
	r.holds("BILLING", want...)
	if header := nats.Header(r.stored("BILLING")[0].Header); header.Get("Content-Type") != "application/x-ndjson" || len(header) != 3 {
		t.Errorf("got the headers %v", header)
	}
}

func TestStreamsThatAreMadeAgain(t *testing.T) {
	t.Parallel()
	out, bucket := names.OutStream("j"), names.KVStream("j")
	for name, c := range map[string]struct {
		deleted []string
		sent    uint64
	}{
		"the whole join":    {[]string{out, bucket}, 5},
		"the output stream": {[]string{out}, 8},
		"the bucket":        {[]string{bucket}, 8},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, "subject: billing.rows", billing(nil))
			stop, _ := r.start()
			r.commit(rows(0, 3, 2)...)
			r.settles(3, 0, 0)
			stop()
			for _, stream := range c.deleted {
				if testkit.Must(t, r.JS.DeleteStream(t.Context(), stream)); stream == out {
					r.made, r.marked = [2]uint64{}, [2]uint64{}
				}
			}
			r.use("subject: billing.rows").commit(rows(3, 8, 2)...)
			r.start()
			r.settles(c.sent, 0, 0)
			r.holds("BILLING", rows(0, 8, 2)...)
		})
	}
}

func TestStaleForwarderFindsOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows", billing(nil))
	config, result := r.lanes()[1], make(chan error)
	go func() { result <- forward.Run(t.Context(), nil, config) }()
	r.commit(row(1, "eu", 0))
	r.settles(1, 0, 0)
	stop, _ := r.start()
	stop()
	var err error
	n := 0
	testkit.Eventually(t, "it finds out", func() bool {
		select {
		case err = <-result:
		default:
			n++
			r.commit(row(1, "eu", n))
		}
		return err != nil
	})
	if !errors.Is(err, natsx.ErrConflict) {
		t.Fatalf("got %v", err)
	}
	r.start()
	r.settles(uint64(n+1), 0, 0)
}

func TestNewerProgressIsLeftAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, "subject: billing.rows", billing(nil))
	revision, err := r.Store.Bucket.PutKey(t.Context(), r.lanes()[0].Lane.Key(), []byte(`{"version":99}`))
	testkit.Must(t, err)
	testkit.Must(t, r.prepare())
	if err := forward.Run(t.Context(), nil, r.lanes()[0]); !version.IsNewer(err) {
		t.Errorf("got %v", err)
	}
	r.awaitBlocked("newer release")
	if e, err := r.Store.Bucket.Key(t.Context(), r.lanes()[0].Lane.Key()); err != nil || e.Seq != revision {
		t.Errorf("got %s and %v", e.Data, err)
	}
}

func BenchmarkForward(b *testing.B) {
	r := newRig(b, "subject: billing.{region}", billing(func(c *jetstream.StreamConfig) { c.Storage = jetstream.FileStorage }))
	testkit.Must(b, r.prepare())
	for n := 0; n < b.N; n += 900 {
		r.commit(rows(n, min(n+900, b.N), 10_000)...)
	}
	b.ResetTimer()
	r.start()
	testkit.Eventually(b, "the rows are sent", func() bool {
		info, err := r.Store.NATS.Stream("BILLING").Info(b.Context())
		return err == nil && info.State.Msgs == uint64(b.N)
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "rows/s")
}
