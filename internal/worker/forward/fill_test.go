package forward_test

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/pkg/worker"
)

func TestViewFillsANewPlaceInABucket(t *testing.T) {
	t.Parallel()
	r := newShop(t, docs(10))
	w := r.Create(viewOfSubject + "subject: $KV.DOCS.old.{id}").Work(worker.Options{})
	r.change("1=a", "2=b", "1=c", "3=d", "2=")
	r.settles(5, 0, 0)
	w.Stop()
	r.useFile(viewOfSubject + "subject: $KV.DOCS.new.{id}").Work(worker.Options{})
	r.awaitHistories("KV_DOCS", map[string]string{
		"$KV.DOCS.old.1": "a c", "$KV.DOCS.old.2": "b DEL", "$KV.DOCS.old.3": "d", "$KV.DOCS.new.1": "c", "$KV.DOCS.new.3": "d",
	})
}

func TestViewFillsItsFirstBucketWithRowsThatAreGoneFromTheOutputStream(t *testing.T) {
	t.Parallel()
	r := newShop(t, docs(10))
	w := r.Create(viewOfSubject + "pack: 1").Work(worker.Options{})
	r.change("1=a", "2=b", "1=c")
	w.Stop()
	out, err := r.JS.Stream(t.Context(), names.OutStream("j"))
	testkit.Must(t, err)
	testkit.Must(t, out.Purge(t.Context(), jetstream.WithPurgeSubject("join.j.out.>")))
	r.useFile(viewOfSubject + "subject: $KV.DOCS.{id}").Work(worker.Options{})
	r.awaitHistories("KV_DOCS", map[string]string{"$KV.DOCS.1": "c", "$KV.DOCS.2": "b"})
}

func TestViewRefillsATargetThatIsMadeAgain(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, prefix string
		target       jetstream.StreamConfig
		stopped      bool
	}{
		{"a bucket, while the view is idle", "$KV.DOCS.", docs(10), false},
		{"a stream, while no worker runs", "docs.", jetstream.StreamConfig{Name: "DOCS", Subjects: []string{"docs.*"}}, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			r := newShop(t, c.target)
			w := r.Create(viewOfSubject + "subject: " + c.prefix + "{id}").Work(worker.Options{})
			r.change("1=a", "2=b", "1=c", "3=d", "2=")
			r.settles(5, 0, 0)
			if c.stopped {
				w.Stop()
			}
			testkit.Must(t, r.JS.DeleteStream(t.Context(), c.target.Name))
			r.setStream(c.target)
			if c.stopped {
				r.Work(worker.Options{})
			}
			r.settles(7, 0, 0)
			r.awaitHistories(c.target.Name, map[string]string{c.prefix + "1": "c", c.prefix + "3": "d"})
		})
	}
}
