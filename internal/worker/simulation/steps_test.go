package simulation_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/version"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// steppedOutput is an output stream that takes commits in either way.
type steppedOutput interface {
	commit.Output
	commit.Appender
}

// newCommitter returns a committer for the process. Two in three store small commits in steps.
func (p *process) newCommitter(out steppedOutput) *commit.Committer {
	config := commit.Config{Output: out, Join: joinName, MaxBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler)}
	if p.random.IntN(3) > 0 || p.diesAhead {
		config.Appender = out
	}
	return commit.New(config)
}

func (p *process) CanAppend(*nats.Msg) bool { return true }

func (p *process) Append(_ context.Context, msg *nats.Msg, shard int, previous uint64) error {
	return p.takeStep(msg, shard, previous, func() {})
}

func (o keptOutput) Append(_ context.Context, msg *nats.Msg, shard int, previous uint64) error {
	return o.takeStep(msg, shard, previous, func() {
		o.kept.keep([]*nats.Msg{msg}, nil, 1, o.outSeq)
		o.wake()
	})
}

// takeStep calls stored, with the mutex held, if the world stores the message.
func (p *process) takeStep(msg *nats.Msg, shard int, previous uint64, stored func()) error {
	_, err := request(p, func() (none struct{}, _ error) {
		switch s := p.shards[shard]; {
		case previous != s.markSeq:
			return none, natsx.ErrConflict
		case s.mark.Version <= version.Second:
			p.t.Errorf("shard %d gets a step that version %d would not count", shard, s.mark.Version)
		case p.random.Float64() < p.tears:
			return none, natsx.ErrFull
		}
		p.store(msg)
		if stored(); p.diesAhead {
			p.crash()
		}
		return none, nil
	})
	return err
}

// TestSettingsChangeRightAfterRowsAheadOfTheMark kills a worker between a row and its mark. The successor
// has other settings, and must use them for all but the entry that gave the row.
func TestSettingsChangeRightAfterRowsAheadOfTheMark(t *testing.T) {
	simulate(t, "killed", pickSeed(t), func(s *story) {
		s.specs = parseSpecs(s.t, "timeout: 1m\nretries: 0", "timeout: 2m\nretries: 0")
		pair := func() {
			s.publish(shardOf(0), "a", s.record(0))
			s.publish(shardOf(0), "b", s.record(0))
		}
		killed := s.hire(0, fate{diesAhead: true})
		time.Sleep(time.Second)
		pair()
		<-killed.alive.Done()
		pair()
		s.hire(1, fate{})
		s.awaitSettled()
		s.mu.Lock()
		defer s.mu.Unlock()
		if changes := s.shards[shardOf(0)].settings; len(changes) < 2 || changes[1].seq != 2 {
			s.t.Errorf("the settings changed at %v, want after entry 2", changes)
		}
	})
}
