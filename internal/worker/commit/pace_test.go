package commit

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/store/output"
)

func TestHowLongABatchIsHeld(t *testing.T) {
	const ms = time.Millisecond
	rows := func(n int) []*nats.Msg { return make([]*nats.Msg, n) }
	for name, c := range map[string]struct {
		lastRows   int
		took, idle time.Duration // the last commit, and from then to the next part
		next       Part
		hurried    bool
		replicated bool
		want       time.Duration
	}{
		"a trickle":                 {lastRows: 1, took: 1 * ms, next: Part{Messages: rows(1)}, want: 8 * ms},
		"a trickle, slow commits":   {lastRows: 1, took: 5 * ms, next: Part{Messages: rows(1)}, want: 14 * ms},
		"a trickle, very slow ones": {lastRows: 1, took: 30 * ms, next: Part{Messages: rows(1)}},
		"after a quiet spell":       {lastRows: 1, took: 1 * ms, idle: 8 * ms, next: Part{Messages: rows(1)}},
		"after a mark by itself":    {took: 5 * ms, next: Part{Messages: rows(1)}},
		"many messages":             {lastRows: 1, took: 1 * ms, next: Part{Messages: rows(worthMessages)}, want: pace - 1*ms},
		"many bytes":                {lastRows: 1, took: 5 * ms, next: Part{Messages: rows(1), Bytes: worthBytes}},
		"replicas":                  {lastRows: 1, took: 5 * ms, next: Part{Messages: rows(1)}, replicated: true},
		"an owner is waiting":       {lastRows: 1, took: 5 * ms, next: Part{Messages: rows(1)}, hurried: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			committer := New(Config{Linger: !c.replicated})
			p, writer := &committer.pacer, &Writer{committer: committer}
			writer.Hurry() // which the last batch answers
			p.begin()
			time.Sleep(c.took)
			p.end(batch{messages: rows(c.lastRows), claims: make([]output.Claim, 1)})
			time.Sleep(c.idle)

			start := time.Now()
			if writer.Submit(c.next); c.hurried {
				writer.Hurry()
			}
			if p.hold(t.Context(), committer.awaitPart(t.Context())); time.Since(start) != c.want {
				t.Errorf("%s: held for %s, want %s", name, time.Since(start), c.want)
			}
		})
	}
}
