package commit_test

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// instant is an output stream that takes any commit in no time, and stores nothing.
type instant struct{}

func (instant) Commit(context.Context, []*nats.Msg, []output.Claim) (uint64, error) { return 1, nil }
func (instant) Mark(context.Context, int) (*mark.Mark, uint64, error) {
	return nil, 0, natsx.ErrNotFound
}
func (instant) CountTorn(context.Context, int, *mark.Torn) error { return nil }
func (instant) Abandon(context.Context, int, string) error       { return nil }

// distant is an instant output stream at the end of a slow link.
type distant struct {
	instant
	roundTrip time.Duration
	appended  int
}

func (d *distant) Commit(context.Context, []*nats.Msg, []output.Claim) (uint64, error) {
	time.Sleep(d.roundTrip)
	return 1, nil
}

func (d *distant) CanAppend(*nats.Msg) bool { return true }

func (d *distant) Append(context.Context, *nats.Msg, int, uint64) error {
	d.appended++
	return nil
}

func TestSlowLinkTakesFewSteps(t *testing.T) {
	for roundTrip, want := range map[time.Duration]int{100 * time.Microsecond: 1 + 3 + 9, time.Millisecond: 1 + 3, 30 * time.Millisecond: 1} {
		synctest.Test(t, func(t *testing.T) {
			out := &distant{roundTrip: roundTrip}
			committer := commit.New(commit.Config{Output: out, Appender: out, Logger: slog.New(slog.DiscardHandler)})
			writer, err := committer.Claim(t.Context(), 0, 0, &mark.Mark{Version: version.Newest})
			testkit.Must(t, err)
			go committer.Run(t.Context())
			for _, rows := range []uint64{1, 3, 9} {
				writer.Submit(commit.Part{Messages: make([]*nats.Msg, rows), Mark: &mark.Mark{Version: version.Newest, Commit: rows}})
				time.Sleep(time.Second)
			}
			if stored, _ := writer.Progress(); stored != 9 || out.appended != want {
				t.Errorf("at %s, %d rows went in steps up to commit %d, want %d up to 9", roundTrip, out.appended, stored, want)
			}
		})
	}
}

func TestPaceOfCommits(t *testing.T) {
	const commits = 100
	for name, c := range map[string]struct{ gap, least, most time.Duration }{
		"a trickle goes at once":  {gap: 2 * time.Millisecond},
		"a flood is made to wait": {least: 160 * time.Millisecond, most: 170 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			committer := commit.New(commit.Config{Output: instant{}, Logger: slog.New(slog.DiscardHandler)})
			writer, err := committer.Claim(t.Context(), 0, 0, &mark.Mark{})
			testkit.Must(t, err)
			go committer.Run(t.Context())
			var waited time.Duration
			for n := range uint64(commits) {
				time.Sleep(c.gap)
				start := time.Now()
				for !writer.Ready() {
					<-writer.Changed()
				}
				ready := time.Now()
				writer.Submit(commit.Part{Mark: &mark.Mark{Commit: n + 1}})
				for stored := n; stored == n; stored, _ = writer.Progress() {
					<-writer.Changed()
				}
				if waited += time.Since(start); time.Since(ready) > 0 {
					t.Fatalf("%s: a part waited for %s although the committer was ready", name, time.Since(ready))
				}
			}
			if waited < c.least || waited > c.most {
				t.Errorf("%s: waited %s in all, want %s to %s", name, waited, c.least, c.most)
			}
		})
	}
}
