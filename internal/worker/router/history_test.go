package router_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

// rates publishes the versions of a history, and the trades that look them up, each dated after the last.
type rates struct {
	t      *testing.T
	fx     *testkit.Fixture
	prefix string // of a version's subject
	at     int64
}

// newRates has a worker read the first version of keys 1 and 2, and a trade of key 1, and then stop.
func newRates(t *testing.T, fx *testkit.Fixture, prefix, table string) *rates {
	t.Helper()
	r := &rates{t: t, fx: fx, prefix: prefix, at: time.Now().Add(-10 * time.Second).UnixMilli()}
	file := strings.Replace(lookup(table+", time: at"), "from: a.x", "from: a.x, time: at", 1)
	running := fx.Create(file).Work(worker.Options{})
	standStill(t, fx, 0)
	r.version(1, "first", nil)
	r.version(2, "first", nil)
	r.trade(1)
	awaitRows(t, fx, "1 first")
	running.Stop()
	return r
}

func (r *rates) publish(subject string, id int, v string, header nats.Header) {
	r.t.Helper()
	r.at += 10
	_, err := r.fx.JS.PublishMsg(r.t.Context(), &nats.Msg{Subject: subject, Header: header, Data: fmt.Appendf(nil, `{"id":%d,"v":%q,"at":%d}`, id, v, r.at)})
	testkit.Must(r.t, err)
}

func (r *rates) version(id int, v string, header nats.Header) {
	r.t.Helper()
	r.publish(fmt.Sprint(r.prefix, id), id, v, header)
}

func (r *rates) trade(id int) {
	r.t.Helper()
	r.publish("a.x", id, "", nil)
}

func TestHistoryOfASubjectUsesNoVersionThatMayBeOutdated(t *testing.T) {
	t.Parallel()
	own, shared := []string{"m.*"}, []string{"m.*", "other"}
	for name, c := range map[string]struct {
		config         jetstream.StreamConfig
		header         nats.Header
		want           string
		missed, unsure uint64
	}{
		"one message a subject":  {config: jetstream.StreamConfig{Subjects: own, MaxMsgsPerSubject: 1}, want: "1 null", missed: 1},
		"in a stream of several": {config: jetstream.StreamConfig{Subjects: shared, MaxMsgsPerSubject: 1}, want: "1 null", unsure: 1},
		"with room left":         {config: jetstream.StreamConfig{Subjects: shared, MaxMsgsPerSubject: 4}, want: "1 second"},
		"a rollup":               {config: jetstream.StreamConfig{Subjects: own, AllowRollup: true}, header: nats.Header{"Nats-Rollup": {"sub"}}, want: "1 null", missed: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.config.Name = "M"
			fx := serve(t, c.config)
			r := newRates(t, fx, "m.", "from: 'm.*', key: $subject.2")
			equal(t, "run warns", timesLogged(fx, "keeps no history") > 0, c.config.MaxMsgsPerSubject == 1)
			for range 6 * (len(c.config.Subjects) - 1) {
				r.publish("other", 0, "", nil)
			}
			r.version(1, "second", nil)
			r.trade(1)
			r.version(1, "third", c.header)
			r.trade(1)
			fx.Work(worker.Options{})
			table := awaitRowsDespiteLoss(t, fx, "1 first", c.want, "1 third").Router.Sources[1]
			equal(t, "missed and unsure", [2]uint64{table.Missed, table.Unsure}, [2]uint64{c.missed, c.unsure})
		})
	}
}

func TestHistoryUsesNoVersionFromBeforeAPurgeOfItsKey(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	bucket := newBucket(t, fx, jetstream.KeyValueConfig{History: 10})
	r := newRates(t, fx, "$KV.T.", "bucket: T")
	r.version(1, "second", nil)
	r.trade(1)
	r.trade(2)
	testkit.Must(t, bucket.Purge(t.Context(), "1"))
	fx.Work(worker.Options{})
	awaitRowsDespiteLoss(t, fx, "1 first", "1 null", "2 first")
}

func TestHistoryUsesNoVersionFromBeforeOnesThatExpiredUnread(t *testing.T) {
	t.Parallel()
	fx := serve(t)
	newBucket(t, fx, jetstream.KeyValueConfig{History: 10, TTL: 4 * time.Second})
	r := newRates(t, fx, "$KV.T.", "bucket: T")
	r.version(1, "second", nil)
	r.trade(1)
	awaitEmptyBucket(t, fx)
	fx.Work(worker.Options{})
	equal(t, "missed", awaitRowsDespiteLoss(t, fx, "1 first", "1 null").Router.Sources[1].Missed, 1)
}

func awaitEmptyBucket(t *testing.T, fx *testkit.Fixture) {
	t.Helper()
	testkit.Eventually(t, "the bucket is empty", func() bool { return stream(t, fx, "KV_T").CachedInfo().State.Msgs == 0 })
}

func TestFirstValueWithATTLOfItsOwnExpiresUnread(t *testing.T) {
	t.Parallel()
	fx := serve(t, jetstream.StreamConfig{Name: "KV_T", Subjects: []string{"$KV.T.>"}, MaxMsgsPerSubject: 1, AllowMsgTTL: true})
	running := fx.Create(lookup("bucket: T")).Work(worker.Options{})
	produce(t, fx, "a.x", 2)
	awaitRows(t, fx, "2 null")
	running.Stop()
	_, err := fx.JS.Publish(t.Context(), "$KV.T.1", []byte(`{"v":"brief"}`), jetstream.WithMsgTTL(2*time.Second))
	testkit.Must(t, err)
	produce(t, fx, "a.x", 1)
	awaitEmptyBucket(t, fx)
	fx.Work(worker.Options{})
	report := awaitRowsDespiteLoss(t, fx, "1 null", "2 null")
	equal(t, "unsure", report.Router.Sources[1].Unsure, 1)
	mentions(t, fmt.Sprint(report.Problems), "values whose TTL ran out")
}

func TestLastChangesOfASubjectArePurgedUnread(t *testing.T) {
	t.Parallel()
	fx := serve(t, jetstream.StreamConfig{Name: "M", Subjects: []string{"m.*"}, MaxMsgsPerSubject: 1})
	produce(t, fx, "m.2", 2)
	produce(t, fx, "m.1", 1)
	running := fx.Create(lookup("from: 'm.*', key: $subject.2")).Work(worker.Options{})
	produce(t, fx, "a.x", 2)
	awaitRows(t, fx, "2 null")
	running.Stop()
	produce(t, fx, "m.1", 1, 1)
	testkit.Must(t, stream(t, fx, "M").Purge(t.Context(), jetstream.WithPurgeSubject("m.1")))
	produce(t, fx, "a.x", 2)
	fx.Work(worker.Options{})
	equal(t, "missed", awaitRowsDespiteLoss(t, fx, "2 null", "2 null").Router.Sources[1].Missed, 2)
}

// The versions of one key come from all the first join's shards, and on a backlog in any order.
func TestHistoryThatReadsAJoinGivesEachRowItsVersion(t *testing.T) {
	t.Parallel()
	const count, onTime = 100, "lateness: 0s\nidle: 1h\nkey: id\n"
	fx := serveChain(t)
	first := beside(fx, onTime+"name: first\nselect: ['a:n as n', 'a:t as t', 'a:ref as ref']\nmatch: collect\ntimeout: 30m\nshards: 4\n"+
		"sources: {a: {from: a.x, time: t}, b: {from: b.x, time: t, optional: true, unmatched: drop}}")
	second := beside(fx, onTime+"name: second\nselect: ['c:n as c', 'rates:n as rate']\nshards: 2\nsources: {c: {from: c.x, time: t}}\n"+
		"tables: {rates: {from: {join: first}, key: ref, by: 'c:ref', time: t, optional: true, wait: 1h}}")
	first.Work(worker.Options{})
	second.Work(worker.Options{})
	at := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	add := func(source string, n int, at time.Time) {
		_, err := fx.JS.Publish(t.Context(), source+".x", fmt.Appendf(nil, `{"id":%d,"ref":"r%d","n":%[1]d,"t":%[3]q}`, n, n%5, at.Format(time.RFC3339)))
		testkit.Must(t, err)
	}
	for n := 1; n <= count; n++ {
		at = at.Add(time.Hour)
		add("a", n, at)
		add("b", n, at)
		add("c", n, at.Add(time.Minute))
	}
	for n := range 80 {
		closing := at.Add(time.Duration(1+n/40) * 240 * time.Hour)
		add("a", firstClosing+n, closing)
		add("b", firstClosing+n, closing)
	}
	testkit.Eventually(t, "the second join has its rows", func() bool { return len(second.Rows()) >= count })
	for _, row := range second.Rows() {
		var c, rate int
		if _, err := fmt.Sscanf(row, `{"c":%d,"rate":%d}`, &c, &rate); err != nil || c != rate {
			t.Errorf("the row %s has another record's version", row)
		}
	}
}
