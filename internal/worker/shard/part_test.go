package shard

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// joinPairs has a core report to emit what comes of a pair of each record.
func joinPairs(t *testing.T, settings string, emit func(*spec.Spec, *operator.Outcome), records ...string) *match.Join {
	join, err := joinfile.Parse([]byte("name: j\nshards: 1\nkey: k\nsources: {a: , b: }\nselect: [k]\n" + settings))
	if err != nil {
		t.Fatal(err)
	}
	core, err := match.New(join, 0, func(o *operator.Outcome) bool {
		emit(join, o)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	for i, data := range records {
		for j, source := range []string{"a", "b"} {
			core.Add(&record.Record{Position: record.Position{Seq: uint64(2*i + j)}, Source: source, Data: []byte(data), Header: record.Header("traceparent: " + source + "\n")})
		}
	}
	return core
}

func TestPartBuilderMakesMessagesOfRows(t *testing.T) {
	huge := `{"k":"` + strings.Repeat("x", 900) + `"}`
	for settings, want := range map[string]string{
		"":                  `{"k":"a b"} map[Join-Key:[a%20b] Join-Row:[1 0] traceparent:[a]]|{"k":2} map[Join-Key:[2] Join-Row:[2 0] traceparent:[a]]|{"k":3} map[Join-Key:[3] Join-Row:[3 0] traceparent:[a]]|`,
		"output: {pack: 2}": "{\"k\":\"a b\"}\n{\"k\":2}\n map[Content-Type:[application/x-ndjson] Join-Row:[1 0 0]]|{\"k\":3}\n map[Content-Type:[application/x-ndjson] Join-Row:[3 0]]|",
	} {
		var b *partBuilder
		var fitted []bool
		joinPairs(t, settings, func(join *spec.Spec, o *operator.Outcome) {
			b = cmp.Or(b, new(newPartBuilder(join, 0, 1000)))
			_, fits := b.addRow(o)
			fitted = append(fitted, fits)
		}, `{"k":"a b"}`, `{"k":2}`, huge, `{"k":3}`)
		var got strings.Builder
		for _, msg := range b.take().messages {
			fmt.Fprintf(&got, "%s %v|", msg.Data, msg.Header)
		}
		if got.String() != want || !slices.Equal(fitted, []bool{true, true, false, true}) || len(b.take().messages) != 0 {
			t.Errorf("%q: got %q and %v, want %q and only the third too large", settings, got.String(), fitted, want)
		}
	}
}

func TestSnapshotIsDueByInputAndByWork(t *testing.T) {
	core, entry := joinPairs(t, "", nil), &shardlog.Entry{Data: make([]byte, 1<<20)}
	var byInput, byWork snapshotter
	entries := 1
	for !byInput.charge(entry, core, 0) {
		entries++
	}
	again, outcomes := &operator.Outcome{Members: []operator.Member{{}, {Settled: true}}}, 0
	for ; !byWork.charge(&shardlog.Entry{}, core, 0); outcomes += 10_000 {
		for range 10_000 {
			byWork.chargeOutcome(again)
		}
	}
	if entries != 8 || outcomes != 170_000 {
		t.Errorf("due after %d entries of 1 MiB, or %d outcomes; want 8 and 170000", entries, outcomes)
	}
	var byExpiry snapshotter
	if byExpiry.charge(&shardlog.Entry{}, core, 1<<30) || !byExpiry.charge(&shardlog.Entry{}, core, 1<<29) {
		t.Error("a snapshot must be due when much cold state has gone, and not before")
	}
}

// gate is an output stream that stores a batch each time that it is let.
type gate chan struct{}

func (g gate) Commit(ctx context.Context, messages []*nats.Msg, _ []output.Claim) (uint64, error) {
	if len(messages) > 0 {
		select {
		case <-g:
		case <-ctx.Done():
		}
	}
	return 1, ctx.Err()
}

func (gate) Mark(context.Context, int) (*mark.Mark, uint64, error) { return nil, 0, natsx.ErrNotFound }
func (gate) CountTorn(context.Context, int, *mark.Torn) error      { return nil }
func (gate) Abandon(context.Context, int, string) error            { return nil }

func TestPipelineDoesDutiesOnlyAfterTheirPartIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out, done := make(gate), ""
		committer := commit.New(commit.Config{Output: out, MaxBytes: 1, Logger: slog.New(slog.DiscardHandler)})
		writer, err := committer.Claim(t.Context(), 0, 0, &mark.Mark{})
		if err != nil {
			t.Fatal(err)
		}
		go committer.Run(t.Context())
		p := pipeline{writer: writer, maxBytes: 10, do: func(d duties) {
			for _, a := range d.answers {
				done += a.reply
			}
		}}
		for _, reply := range []string{"a", "b"} {
			p.submit(part{messages: []*nats.Msg{{}}, bytes: 6, duties: duties{answers: []answer{{reply: reply}}}}, &mark.Mark{})
		}
		p.answerLater([]answer{{reply: "c"}})
		for _, step := range []struct {
			wait func(context.Context) error
			want string
		}{{p.awaitRoom, "a"}, {p.drain, "abc"}} {
			time.AfterFunc(time.Second, func() { out <- struct{}{} })
			if err := step.wait(t.Context()); err != nil || done != step.want {
				t.Errorf("did %q (error: %v), want %q", done, err, step.want)
			}
		}
	})
}
