package commit_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/output"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// stumbling is a real output stream at which the first step with a given text goes wrong.
type stumbling struct {
	*output.Stream
	at string
	// instead stands in for that step, and is given the real one.
	instead func(step func() error) error
}

func (s *stumbling) Append(ctx context.Context, msg *nats.Msg, shard int, previous uint64) error {
	step := func() error { return s.Stream.Append(ctx, msg, shard, previous) }
	if string(msg.Data) != s.at || s.instead == nil {
		return step()
	}
	instead := s.instead
	s.instead = nil
	return instead(step)
}

// inSteps gives the bench a committer for one replica.
func (b *bench) inSteps(at string, instead func(step func() error) error) *bench {
	b.committer = commit.New(commit.Config{
		Output: b.out, Appender: &stumbling{b.Store.Output, at, instead}, Join: "j", MaxBytes: 2 << 20, Logger: slog.New(slog.DiscardHandler),
	})
	b.committer.TakeServerAsNear()
	return b
}

func TestWhichCommitsGoInSteps(t *testing.T) {
	t.Parallel()
	b := newBench(t).inSteps("", nil)
	_, err := b.Store.Output.Commit(t.Context(), nil, []output.Claim{{Shard: 1, Mark: &mark.Mark{Version: version.Second, Statistics: mark.Blank(b.Spec).Statistics}}})
	testkit.Must(t, err)
	current, old := b.claim(0, "x"), b.claim(1, "y")
	b.run()
	for _, c := range []struct {
		name    string
		owner   *owner
		rows    []string
		inSteps bool
	}{
		{"a row", current, []string{"1"}, true},
		{"many rows", current, slices.Repeat([]string{"1"}, 90), false},
		{"a row of the largest size", current, []string{strings.Repeat("1", b.Store.MaxMessage()-natsx.BatchOverhead)}, false},
		{"a shard that version 2 could take over", old, []string{"1"}, false},
	} {
		c.owner.submit(c.rows...)
		testkit.Must(t, b.await(c.owner))
		stored := b.Output(names.Out("j", c.owner.shard))
		if inSteps := stored[len(stored)-1].Header[jetstreamext.BatchIDHeader] == nil; inSteps != c.inSteps {
			t.Errorf("%s: in steps is %t, want %t", c.name, inSteps, c.inSteps)
		}
	}
}

func TestFailedStepIsStoredOnce(t *testing.T) {
	t.Parallel()
	var late func() error
	var b *bench
	faults := map[string]func(step func() error) error{
		"no room":    func(func() error) error { return natsx.ErrFull },
		"lost reply": func(step func() error) error { return errors.Join(step(), nats.ErrTimeout) },
		"late": func(step func() error) error {
			late = step
			return nats.ErrTimeout
		},
		"mark moved by a trimmer": func(step func() error) error {
			stepErr := step()
			m, seq, err := b.Store.Output.Mark(t.Context(), 0)
			if err == nil {
				m.Torn = m.Torn.At(seq)
				_, err = b.Store.Output.Commit(t.Context(), nil, []output.Claim{{Previous: seq, Mark: m}})
			}
			return errors.Join(stepErr, err)
		},
	}
	b = newBench(t)
	var rows, letters []string
	for name, fault := range faults {
		for _, at := range []string{"1\n2\n", "!a", "3"} {
			b.inSteps(at, fault).run()
			o := b.claim(0, name+at)
			o.submit("1\n2\n", "!a", "3")
			testkit.Must(t, b.await(o))
			if late != nil && !errors.Is(late(), natsx.ErrConflict) {
				t.Error("a step that came after its retry was not refused")
			}
			late, rows, letters = nil, append(rows, "1 2 3"), append(letters, "!a")
			if b.expect(strings.Join(slices.Concat(rows, letters), " ")); t.Failed() {
				t.Fatalf("after %s at %q", name, at)
			}
		}
	}
}

func TestSuccessorGoesOnFromTheStepsOfAStaleOwner(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	frozen, thawed := make(chan struct{}), make(chan struct{})
	b.inSteps("2", func(step func() error) error {
		close(frozen)
		<-thawed
		return step()
	}).run()
	stale := b.claim(0, "x")
	stale.submit("1", "!a", "2")
	<-frozen
	successor := b.claim(0, "y")
	close(thawed)
	if err := b.await(stale); !errors.Is(err, commit.ErrFenced) || successor.Ahead() != 2 {
		t.Errorf("got %v and %d ahead, want ErrFenced and 2", err, successor.Ahead())
	}
	successor.submit("!a", "1\n2\n")
	testkit.Must(t, b.await(successor))
	if b.expect("1 2 !a"); b.committer.Blocked() != "" {
		t.Errorf("the committer is blocked: %s", b.committer.Blocked())
	}
}
