package commit_test

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/row"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// faulty is a real output stream whose next batches go wrong, each in its own way.
type faulty struct {
	*output.Stream
	faults chan fault
	// reconciling, if set, is called before a failed batch is abandoned.
	reconciling func(context.Context)

	mu    sync.Mutex
	sizes []int // of the batches, marks included
}

// fault stands in for a commit.
type fault func(ctx context.Context, s *output.Stream, messages []*nats.Msg, claims []output.Claim) error

func (f *faulty) Commit(ctx context.Context, messages []*nats.Msg, claims []output.Claim) (uint64, error) {
	if len(messages) > 0 {
		f.mu.Lock()
		f.sizes = append(f.sizes, len(messages)+len(claims))
		f.mu.Unlock()
		if len(f.faults) > 0 {
			return 0, (<-f.faults)(ctx, f.Stream, messages, claims)
		}
	}
	return f.Stream.Commit(ctx, messages, claims)
}

func (f *faulty) Abandon(ctx context.Context, shard int, batch string) error {
	if f.reconciling != nil {
		f.reconciling(ctx)
	}
	return f.Stream.Abandon(ctx, shard, batch)
}

func lostRequest(context.Context, *output.Stream, []*nats.Msg, []output.Claim) error {
	return nats.ErrTimeout
}

func lostReply(ctx context.Context, s *output.Stream, messages []*nats.Msg, claims []output.Claim) error {
	_, err := s.Commit(ctx, messages, claims)
	return cmp.Or(err, nats.ErrTimeout)
}

// tornAfter leaves the first messages as a full store does: in a batch, with no mark after them.
func tornAfter(n int) fault {
	return func(ctx context.Context, s *output.Stream, messages []*nats.Msg, _ []output.Claim) error {
		_, err := s.Commit(ctx, messages[:n], nil)
		return cmp.Or(err, nats.ErrTimeout)
	}
}

type bench struct {
	*testkit.Fixture
	t         *testing.T
	out       *faulty
	committer *commit.Committer
}

func newBench(t *testing.T, faults ...fault) *bench {
	fx := testkit.New(t, "name: j\nshards: 2\nkey: k\nsources: {a: , b: }")
	out := &faulty{Stream: fx.Store.Output, faults: make(chan fault, len(faults))}
	for _, f := range faults {
		out.faults <- f
	}
	return &bench{fx, t, out, commit.New(commit.Config{Output: out, Join: "j", MaxBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler)})}
}

func (b *bench) run() {
	var running sync.WaitGroup
	running.Go(func() { b.committer.Run(b.t.Context()) })
	b.t.Cleanup(running.Wait)
}

// owner submits parts to its writer.
type owner struct {
	*commit.Writer
	shard int
	mark  mark.Mark
}

func (b *bench) claim(shard int, name string) *owner {
	last, seq, err := b.Store.Output.Mark(b.t.Context(), shard)
	if errors.Is(err, natsx.ErrNotFound) {
		last, err = mark.Blank(b.Spec), nil
	}
	testkit.Must(b.t, err)
	last.Owner, last.Commit = name, 0
	writer, err := b.committer.Claim(b.t.Context(), shard, seq, last.Clone())
	testkit.Must(b.t, err)
	return &owner{writer, shard, *last}
}

// submit makes a part with a message for each text. One that starts with ! is a dead letter.
func (o *owner) submit(texts ...string) {
	o.mark.Commit++
	part := commit.Part{Mark: o.mark.Clone()}
	for _, text := range texts {
		subject := names.Out("j", o.shard)
		if text[0] == '!' {
			subject = names.Dead("j", o.shard, "late", "a")
		}
		part.Messages = append(part.Messages, &nats.Msg{Subject: subject, Data: []byte(text)})
		part.Bytes += len(text)
	}
	o.Submit(part)
}

func (b *bench) await(o *owner) (err error) {
	testkit.Eventually(b.t, "the parts are stored", func() bool {
		var stored uint64
		stored, err = o.Progress()
		return stored == o.mark.Commit || err != nil
	})
	return err
}

func (b *bench) expect(want string) {
	b.t.Helper()
	var got []string
	for _, e := range append(b.Output(names.Rows("j")), b.Output(names.DeadLetters("j"))...) {
		got = append(got, strings.Fields(string(e.Data))...)
	}
	if strings.Join(got, " ") != want {
		b.t.Errorf("stored %q, want %q", got, want)
	}
}

func TestWaitingPartsShareABatch(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	first, second := b.claim(0, "x"), b.claim(1, "y")
	first.submit("1")
	second.submit("3")
	first.submit("2")
	b.run()
	testkit.Must(t, errors.Join(b.await(first), b.await(second)))
	if b.expect("1 2 3"); !slices.Equal(b.out.sizes, []int{5}) {
		t.Errorf("the batches had %v messages, want one of three rows and two marks", b.out.sizes)
	}
}

func TestStaleOwnerStoresNothingAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	stale, other := b.claim(0, "x"), b.claim(1, "y")
	b.claim(0, "successor")
	stale.submit("stale")
	other.submit("1")
	b.run()
	if err := b.await(stale); !errors.Is(err, commit.ErrFenced) {
		t.Errorf("got %v, want ErrFenced", err)
	}
	testkit.Must(t, b.await(other))
	b.expect("1")
}

func TestFailedBatchIsStoredOnce(t *testing.T) {
	t.Parallel()
	for name, faults := range map[string][]fault{
		"lost request": {lostRequest}, "lost reply": {lostReply}, "torn": {tornAfter(3)}, "torn twice, then stored unseen": {tornAfter(2), tornAfter(2), lostReply},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, faults...)
			o := b.claim(0, "x")
			o.submit("1\n2\n", "!a", "3", "!b", "4")
			o.submit("5")
			b.run()
			testkit.Must(t, b.await(o))
			b.expect("1 2 3 4 5 !a !b")
		})
	}
}

func TestSuccessorLeavesOutTornRowsHoweverItPacksThem(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.claim(0, "x")
	torn := []*nats.Msg{{Subject: names.Out("j", 0), Data: []byte("1\n2\n3\n")}, {Subject: names.Dead("j", 0, "late", "a"), Data: []byte("!a")}}
	for range 2 { // the first release sends a failed batch again, whatever is stored of it
		_, err := jetstreamext.PublishMsgBatch(t.Context(), b.JS, torn)
		testkit.Must(t, err)
	}
	_, err := b.JS.Publish(t.Context(), names.Out("j", 0), []byte("foreign"))
	testkit.Must(t, err)
	b.run()

	first := b.claim(0, "y")
	first.submit("1")
	if testkit.Must(t, b.await(first)); first.Ahead() != 3 {
		t.Error("two rows and a letter are still to come, and the writer is not ahead")
	}
	second := b.claim(0, "z") // which learns the rest from the mark
	second.submit("!a", "2\n3\n4\n", "!b")
	if testkit.Must(t, b.await(second)); second.Ahead() > 0 {
		t.Error("the writer is still ahead")
	}
	b.expect("1 2 3 1 2 3 foreign 4 !a !a !b")
}

func TestRestOfATornPackKeepsItsPlaces(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.claim(0, "x")
	_, err := jetstreamext.PublishMsgBatch(t.Context(), b.JS, []*nats.Msg{{Subject: names.Out("j", 0), Data: []byte("1\n")}, {Subject: names.Out("j", 0), Data: []byte("2\n")}})
	testkit.Must(t, err)
	b.run()
	o := b.claim(0, "y")
	o.mark.Commit++
	o.Submit(commit.Part{Mark: o.mark.Clone(), Messages: []*nats.Msg{
		{Subject: names.Out("j", 0), Header: nats.Header{row.Header: {"1 1000 20 300 4"}}, Data: []byte("1\n2\n3\n4\n")},
	}})
	testkit.Must(t, b.await(o))
	if got := b.Output(names.Rows("j"))[2].Header[row.Header]; !slices.Equal(got, []string{"3 1320 4"}) {
		t.Errorf("the last two rows have the places %q", got)
	}
}

func TestFullBatchHoldsUpItsOwnShardAlone(t *testing.T) {
	t.Parallel()
	b := newBench(t, func(context.Context, *output.Stream, []*nats.Msg, []output.Claim) error {
		return &natsx.BatchError{ID: "full", Err: natsx.ErrFull}
	})
	reached, freed := make(chan struct{}), make(chan struct{})
	b.out.reconciling = func(ctx context.Context) {
		close(reached)
		select {
		case <-freed:
		case <-ctx.Done():
		}
	}
	first, second := b.claim(0, "x"), b.claim(1, "y")
	large := []string{strings.Repeat("1", 600_000), strings.Repeat("2", 600_000)} // too much for one batch
	first.submit(large[0])
	first.submit(large[1])
	b.run()
	<-reached
	for range 2 { // the first is wholly done with once the second is stored
		second.submit("other")
		testkit.Must(t, b.await(second))
	}
	if b.expect("other other"); b.committer.Blocked() == "" {
		t.Error("the other shard's success hides the refusal")
	}
	close(freed)
	testkit.Must(t, b.await(first))
	b.expect("other other " + strings.Join(large, " "))
}
