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
