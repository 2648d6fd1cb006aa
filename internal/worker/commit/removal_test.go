package commit_test

import (
	"slices"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

func TestRemovalsOfATornBatchAreStoredOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t, tornAfter(2))
	removal := func(key string) *nats.Msg {
		return &nats.Msg{Subject: names.Out("j", 0), Header: nats.Header{names.KeyHeader: {key}, names.RemovedHeader: {"true"}}}
	}
	o := b.claim(0, "x")
	o.mark.Commit++
	o.Submit(commit.Part{Mark: o.mark.Clone(), Messages: []*nats.Msg{{Subject: names.Out("j", 0), Data: []byte("1")}, removal("a"), removal("b"), removal("c")}})
	b.run()
	testkit.Must(t, b.await(o))
	var got []string
	for _, e := range b.Output(names.Rows("j")) {
		got = append(got, string(row.Text(e.Header, e.Data)))
	}
	if want := []string{"1", `{"$removed":["a"]}`, `{"$removed":["b"]}`, `{"$removed":["c"]}`}; !slices.Equal(got, want) {
		t.Errorf("stored %q, want %q", got, want)
	}
}

func TestRestOfATornPackKeepsItsRevisions(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.claim(0, "x")
	_, err := b.Store.Output.Commit(t.Context(), []*nats.Msg{{Subject: names.Out("j", 0), Data: []byte("1\n")}, {Subject: names.Out("j", 0), Data: []byte("2\n")}}, nil)
	testkit.Must(t, err)
	b.run()
	o, revisions := b.claim(0, "y"), []forwarding.Revision{{Of: 1}, {Of: 2}, {Of: 3, AsOf: -4, Sum: 5}}
	o.mark.Commit++
	header := nats.Header{forwarding.RevisionsHeader: {string(forwarding.AppendRevisions(nil, revisions...))}}
	o.Submit(commit.Part{Mark: o.mark.Clone(), Messages: []*nats.Msg{{Subject: names.Out("j", 0), Header: header, Data: []byte("1\n2\n3\n")}}})
	testkit.Must(t, b.await(o))
	if got := forwarding.ReadRevisions(b.Output(names.Rows("j"))[2].Header[forwarding.RevisionsHeader][0]); !slices.Equal(got, revisions[2:]) {
		t.Errorf("the last row has the revisions %v", got)
	}
}
