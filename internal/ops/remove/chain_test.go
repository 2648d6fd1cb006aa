package remove_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jetjoin/jetjoin/internal/ops/remove"
	"github.com/jetjoin/jetjoin/internal/testkit"
)

func TestJoinThatIsReadGoesAfterItsReaders(t *testing.T) {
	t.Parallel()
	const (
		chained = "{name: b, key: id, shards: 1, sources: {x: {from: {join: a}}, y: {from: {join: a}}}}"
		byHand  = "{name: c, key: id, shards: 1, sources: {x: {from: join.a.out.>}, y: {from: join.a.dead.>}}}"
	)
	b := testkit.New(t, plain)
	first := b.Store
	_, err := b.Create(byHand).Create(chained).Store.Chain.Subscribe(t.Context(), "a")
	testkit.Must(t, err)
	for _, c := range []struct{ readers, next string }{{"b and c", chained}, {"c", byHand}} {
		_, err := remove.Find(t.Context(), b.JS, first.Spec)
		if want := "is read by " + c.readers + ","; !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		testkit.Must(t, find(t, b, c.next).Remove(t.Context(), ignore))
		if readers, err := first.Bucket.Readers(t.Context()); err != nil || len(readers) > 0 {
			t.Errorf("%v are still registered (error: %v)", readers, err)
		}
	}
	testkit.Must(t, find(t, b, plain).Remove(t.Context(), ignore))
	wantStreams(t, b)
}

func TestJoinsThatReadEachOtherCanBeDeleted(t *testing.T) {
	t.Parallel()
	const (
		one = "{name: a, key: id, shards: 1, sources: {x: {from: {join: b}}, y: {from: {join: b}}}}"
		two = "{name: b, key: id, shards: 1, sources: {x: {from: join.a.out.>}, y: {from: join.a.dead.>}}}"
	)
	b := testkit.New(t, one).Create(two)
	testkit.Must(t, find(t, b, one).Remove(t.Context(), ignore))
	testkit.Must(t, find(t, b, two).Remove(t.Context(), ignore))
	wantStreams(t, b)
}
