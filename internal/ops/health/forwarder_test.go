package health_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestTargetThatTakesNoRows(t *testing.T) {
	t.Parallel()
	target := jetstream.StreamConfig{Name: "BILLING", Subjects: []string{"billing"}, Discard: jetstream.DiscardNew, MaxMsgs: 2, MaxMsgSize: 500}
	fx := testkit.Serve(t, nil)
	_, err := fx.JS.CreateStream(t.Context(), target)
	testkit.Must(t, err)
	fx.Create("{name: j, key: id, shards: 1, sources: {a: {}, b: {}}, output: {subject: billing, max_age: 1h}}").Work(worker.Options{ID: "w"})
	pair := func(records ...string) {
		fx.Publish("a", records...)
		fx.Publish("b", records...)
	}
	shows := func(what string, holds func(*status.Forwarder) bool, phrases ...string) *status.Report {
		t.Helper()
		r := fx.Await(what, func(r *status.Report) bool { return r.Forwarder.Owner != "" && holds(r.Forwarder) })
		text := strings.Join(strings.Fields(r.Text()), " ")
		for _, phrase := range phrases {
			if !strings.Contains(text, phrase) {
				t.Errorf("%q is not in:\n%s", phrase, r.Text())
			}
		}
		return r
	}

	pair(`{"id":1}`, `{"id":2}`, `{"id":3}`)
	r := shows("the target is full", func(f *status.Forwarder) bool { return f.Blocked != "" },
		"billing BILLING w 2 1 0", "health: blocked target_blocked: rows cannot be sent to billing", "maximum messages")
	r.Forwarder.Blocked = "" // as if it were only slow
	if health.Diagnose(r, r.Time.Add(2*time.Minute)); !strings.Contains(r.Text(), "health: degraded\nforwarder_behind: the backlog for billing is 1 row") {
		t.Errorf("got:\n%s", r.Text())
	}

	testkit.Must(t, fx.Store.NATS.Stream("JOIN_j_OUT").Purge(t.Context(), jetstream.WithPurgeSubject("join.j.out.>")))
	pair(`{"id":4,"text":"` + strings.Repeat("x", 500) + `"}`)
	shows("the large row is passed over", func(f *status.Forwarder) bool { return f.Refused == 1 && f.Blocked == "" })
	target.MaxMsgs = 0
	_, err = fx.JS.UpdateStream(t.Context(), target)
	testkit.Must(t, err)
	pair(`{"id":5}`)
	r = shows("it goes on", func(f *status.Forwarder) bool { return f.Sent == 3 && f.Backlog == 0 },
		"billing BILLING w 3 0 1 1", "health: degraded rows_expired", "rows_refused", "too large for stream BILLING")
	if health.Diagnose(r, r.Time.Add(time.Hour)); r.Health != status.OK {
		t.Errorf("an hour later:\n%s", r.Text())
	}
}
