package forward_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

const (
	viewOfSubject = "name: j\nshards: 2\nsettle: 1ms\ntables: {a: {from: shop.a, key: id, delete_when: gone}}\nselect: [v]\noutput:\n  "
	viewOfBucket  = "name: j\nshards: 2\nsettle: 1ms\ntables: {a: {bucket: A}}\nselect: [v]\noutput:\n  "
)

// docs is a bucket that keeps so many values of each key.
func docs(history int64) jetstream.StreamConfig {
	config := jetstream.StreamConfig{Name: "KV_DOCS", Subjects: []string{"$KV.DOCS.>"}, MaxMsgsPerSubject: history, Storage: jetstream.MemoryStorage, AllowDirect: true}
	shortWindow(&config)
	return config
}

// change makes the changes "id=v", or "id=" to delete, and waits for the view to give something for each.
func (r *rig) change(changes ...string) {
	r.t.Helper()
	for _, change := range changes {
		given := len(r.Rows())
		r.publishChange(change)
		testkit.Eventually(r.t, "the view has given "+change, func() bool { return len(r.Rows()) > given })
	}
}

func (r *rig) publishChange(change string) {
	r.t.Helper()
	id, v, _ := strings.Cut(change, "=")
	msg := &nats.Msg{Subject: "shop.a", Data: fmt.Appendf(nil, `{"id":%q,"v":%q,"gone":%t}`, id, v, v == "")}
	if r.Spec.Tables[0].Bucket != "" {
		if msg.Subject = "$KV.A." + id; v == "" {
			msg.Header, msg.Data = nats.Header{"KV-Operation": {"DEL"}}, nil
		}
	}
	_, err := r.JS.PublishMsg(r.t.Context(), msg)
	testkit.Must(r.t, err)
}

// histories returns the values on each subject of a stream, with - for a removal and DEL for a bucket's delete.
func (r *rig) histories(stream string) map[string]string {
	found := map[string]string{}
	for _, e := range r.stored(stream) {
		header := nats.Header(e.Header)
		text := strings.NewReplacer(`{"v":"`, "", `"}`, "", "\n", " ").Replace(string(e.Data))
		if header.Get(names.RemovedHeader) == "true" && shardlog.IsMarker(&e) {
			text = cmp.Or(header.Get("KV-Operation"), "-")
		}
		found[e.Subject] = strings.TrimSpace(found[e.Subject] + " " + strings.TrimSpace(text))
	}
	return found
}

func (r *rig) awaitHistories(stream string, want map[string]string) {
	r.t.Helper()
	var last map[string]string
	defer func() {
		if r.t.Failed() {
			r.t.Logf("stream %s has %v, want %v", stream, last, want)
		}
	}()
	testkit.Eventually(r.t, "the target has each key's rows", func() bool {
		last = r.histories(stream)
		return maps.Equal(last, want)
	})
}

func TestViewIsKeptInABucket(t *testing.T) {
	t.Parallel()
	target := docs(10)
	target.MaxMsgSize = 1000
	r := newShop(t, target)
	r.Create(viewOfSubject + "subject: $KV.DOCS.{id}").Work(worker.Options{})
	r.change("1=a", "eu.2=b", "1=c", "eu.2=", "3=d", "3="+strings.Repeat("x", 1000), "1=", "1=e")
	r.settles(7, 1, 0)
	r.awaitHistories("KV_DOCS", map[string]string{"$KV.DOCS.1": "a c DEL e", "$KV.DOCS.eu=2E2": "b DEL", "$KV.DOCS.3": "d DEL"})
	bucket, err := r.JS.KeyValue(t.Context(), "DOCS")
	testkit.Must(t, err)
	if keys, err := bucket.Keys(t.Context()); err != nil || !slices.Equal(keys, []string{"1"}) {
		t.Errorf("the bucket has the keys %v, and the error %v", keys, err)
	}
}

func TestViewsRowsAreFoundInABucketOfOneValueAKey(t *testing.T) {
	t.Parallel()
	r := newShop(t, docs(1))
	r.setStream(billing(shortWindow))
	w := r.Create(viewOfSubject + "pack: 1").Work(worker.Options{})
	r.change("1=a", "2=b", "1=c", "2=", "1=", "1=d")
	w.Stop()
	r.useFile(viewOfSubject+"subject: $KV.DOCS.{id}").sendAndCrash("KV_DOCS", 6)
	r.outlastWindow()
	r.start()
	r.settles(6, 0, 0)
	r.awaitHistories("KV_DOCS", map[string]string{"$KV.DOCS.1": "d", "$KV.DOCS.2": "DEL"})
	if last := r.stored("KV_DOCS")[1].Seq; last != 6 {
		t.Errorf("the bucket has been sent %d messages for 6", last)
	}
}

func TestRestoredViewSendsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		output, stream string
		want           map[string]string
	}{
		"a bucket": {"subject: $KV.DOCS.{id}", "KV_DOCS", map[string]string{"$KV.DOCS.1": "a b DEL a c"}},
		"a stream": {"subject: billing.{id}", "BILLING", map[string]string{"billing.1": "a b - a c"}},
		"packs":    {"subject: billing.all\n  pack: 10", "BILLING", map[string]string{"billing.all": "a b - a c"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newShop(t, docs(10))
			r.setStream(billing(shortWindow))
			w := r.Create(viewOfSubject + c.output).Work(worker.Options{})
			r.change("1=a")
			r.settles(1, 0, 0)
			w.Stop()
			taken := r.takeBackup(viewOfSubject + c.output)
			w = r.Work(worker.Options{})
			r.change("1=b", "1=", "1=a")
			r.settles(4, 0, 0)
			w.Stop()

			r.publishChange("1=c")
			r.restore(taken)
			r.outlastWindow()
			r.Create(viewOfSubject + c.output).Work(worker.Options{})
			r.awaitHistories(c.stream, c.want)
		})
	}
}

// The view's own bucket keeps one value a key, so the restored view never sees what the target was sent.
func TestRestoredViewLeavesNoKeyAtAnOlderRow(t *testing.T) {
	t.Parallel()
	const file = viewOfBucket + "subject: $KV.DOCS.{$key}"
	r := newShop(t, docs(10))
	_, err := r.JS.CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "A"})
	testkit.Must(t, err)
	w := r.Create(file).Work(worker.Options{})
	r.change("back=a", "on=a", "same=a")
	r.settles(3, 0, 0)
	w.Stop()
	taken := r.takeBackup(file)
	w = r.Work(worker.Options{})
	r.change("back=b", "on=b", "same=b", "brief=b")
	r.settles(7, 0, 0)
	w.Stop()

	for _, change := range []string{"back=a", "on=c", "brief="} {
		r.publishChange(change)
	}
	r.restore(taken)
	r.Create(file).Work(worker.Options{})
	want := map[string]string{"$KV.DOCS.back": "a b a", "$KV.DOCS.on": "a b c", "$KV.DOCS.same": "a b", "$KV.DOCS.brief": "b DEL"}
	r.awaitHistories("KV_DOCS", want)
	r.Await("the answers are settled", func(report *status.Report) bool { return report.Forwarder.Backlog == 0 })
	r.awaitHistories("KV_DOCS", want)
}
