package store_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/store/provision"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
)

// agedOutput is a join of two shards whose rows are too old as soon as they are stored.
type agedOutput struct {
	*store.Store
	t *testing.T
}

func newOutput(t *testing.T, js jetstream.JetStream) agedOutput {
	join := testkit.Spec(t, pair)
	join.Output.MaxAge = time.Nanosecond
	s, err := store.Open(t.Context(), js, join, provision.Update)
	testkit.Must(t, err)
	return agedOutput{s, t}
}

func rowsOf(shard int, rows ...string) (messages []*nats.Msg) {
	for _, row := range rows {
		messages = append(messages, &nats.Msg{Subject: names.Out("j", shard), Data: []byte(row)})
	}
	return messages
}

// commit stores some rows of a shard with its next mark.
func (o agedOutput) commit(shard int, torn mark.Torn, rows ...string) {
	_, previous, _ := o.Output.Mark(o.t.Context(), shard) // zero for the first
	next := &mark.Mark{Version: version.Newest, Torn: torn, Statistics: mark.Statistics{Counts: mark.NewCounts(o.Spec)}}
	_, err := o.Output.Commit(o.t.Context(), rowsOf(shard, rows...), []output.Claim{{Shard: shard, Previous: previous, Mark: next}})
	testkit.Must(o.t, err)
}

// trimsTo trims, and checks which rows are left and that both marks are.
func (o agedOutput) trimsTo(want ...string) {
	o.t.Helper()
	ctx := o.t.Context()
	testkit.Must(o.t, o.Output.Trimmer().Trim(ctx))
	var rows []string
	for e, err := range o.NATS.Walk(ctx, natsx.Span{Stream: "JOIN_j_OUT", Filter: names.Rows("j"), From: 1, To: natsx.Forever - 1}) {
		testkit.Must(o.t, err)
		rows = append(rows, string(e.Data))
	}
	if !slices.Equal(rows, want) {
		o.t.Errorf("the rows %q are left, want %q", rows, want)
	}
	for shard := range 2 {
		if _, seq, err := o.Output.Mark(ctx, shard); seq == 0 {
			o.t.Errorf("the mark of shard %d: %v", shard, err)
		}
	}
}

func TestTrimmingSparesATornBatchUntilAMarkCountsIt(t *testing.T) {
	t.Parallel()
	o := newOutput(t, testkit.Serve(t, nil).JS)
	o.commit(0, mark.Torn{}, "a")
	o.commit(1, mark.Torn{}, "b")
	_, before, err := o.Output.Mark(t.Context(), 0)
	testkit.Must(t, err)
	_, err = o.Output.Commit(t.Context(), rowsOf(0, "torn 1", "torn 2"), nil)
	testkit.Must(t, err)
	o.commit(1, mark.Torn{}, "c")
	o.trimsTo("torn 1", "torn 2", "c")

	torn := mark.Torn{}.At(before)
	o.commit(0, torn) // a fence that has not counted them
	o.trimsTo("torn 1", "torn 2", "c")

	testkit.Must(t, o.Output.CountTorn(t.Context(), 0, &torn))
	o.commit(0, torn)
	o.trimsTo()
	if m, _, err := o.Output.Mark(t.Context(), 0); err != nil || m.Torn.Count() != 2 {
		t.Errorf("the mark that was moved is %+v, %v; want it to count 2 torn rows", m, err)
	}
}

func TestTrimmingLeavesANewerMarkAsItIs(t *testing.T) {
	t.Parallel()
	o := newOutput(t, testkit.Serve(t, nil).JS)
	at, err := o.NATS.Publish(t.Context(), &nats.Msg{Subject: names.Mark("j", 0), Data: []byte(`{"version":99}`)})
	testkit.Must(t, err)
	o.commit(1, mark.Torn{}, "a", "b")
	o.trimsTo()
	if _, seq, err := o.Output.Mark(t.Context(), 0); seq != at || !version.IsNewer(err) {
		t.Errorf("the mark is at %d, with %v; want it at %d, and newer", seq, err, at)
	}
}

func TestTrimmingNeedsNoRoomInTheAccount(t *testing.T) {
	t.Parallel()
	js := testkit.Start(t, hub+account("max_file: 200K")).Connect(t, "")
	o := newOutput(t, js)
	o.commit(0, mark.Torn{}) // the oldest message, which cannot be moved
	o.commit(1, mark.Torn{}, "a", "b")
	createStream(t, js, jetstream.StreamConfig{Name: "HOG", Subjects: []string{"hog"}})
	for size := 10_000; size > 0; {
		if _, err := o.NATS.Publish(t.Context(), &nats.Msg{Subject: "hog", Data: make([]byte, size)}); errors.Is(err, natsx.ErrFull) {
			size /= 10
		} else {
			testkit.Must(t, err)
		}
	}
	o.trimsTo()
}

func TestTrimmingSparesRowsForAForwarderWithAnotherFile(t *testing.T) {
	t.Parallel()
	o := newOutput(t, testkit.Serve(t, nil).JS)
	o.commit(0, mark.Torn{}, "a")
	o.commit(1, mark.Torn{}, "b")
	for key, value := range map[string]string{names.LeaseKey(names.ForwarderJob): "session", names.MemberKey("session"): "{}"} {
		_, err := o.Bucket.PutKey(t.Context(), key, []byte(value))
		testkit.Must(t, err)
	}
	o.trimsTo("a", "b")
	testkit.Must(t, o.Bucket.ForgetKey(t.Context(), names.MemberKey("session")))
	o.trimsTo()
}
