//go:build unix

package main

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	fwd "github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// pastMaxAge is twice the output.max_age of the mode aged.
const pastMaxAge = 2 * time.Second

// aged is judged by its target alone, since its own rows are soon deleted. So would its dead
// letters be: both sources are optional, so that it makes none.
var aged = mode{
	name: "aged", pack: 1,
	trial: func(p plain) trial { return aging{p} },
	rules: check.Join{Match: "one", Optional: []bool{true, true}, Wait: 2 * time.Second},
	file: `
  subject: mine.rows
  max_age: 1s
sources: {a: {optional: true}, b: {optional: true}}
select: [k, "a:id as a", "b:id as b"]
timeout: 2s
retries: 0`,
	faults: deck{
		{"restart every server, with all workers down for longer than max_age", pastMaxAge, strike.restartPastMaxAge, roomy, dear},
		{"block the target for longer than max_age, and restart every server", pastMaxAge, strike.blockPastMaxAge, roomy, dear},
	},
}

func (s strike) restartPastMaxAge() error {
	n := len(s.crew.workers)
	s.crew.close()
	s.wait()
	if err := s.bounceServers(); err != nil {
		return err
	}
	return s.crew.scale(s.ctx, n)
}

func (s strike) blockPastMaxAge() error {
	if err := s.moveTarget("elsewhere.>"); err != nil {
		return err
	}
	s.wait()
	if err := s.bounceServers(); err != nil {
		return err
	}
	return s.moveTarget(targetSubjects)
}

// moveTarget gives the target other subjects.
func (s strike) moveTarget(subjects string) error {
	return insist(s.ctx, "changing the target", func(ctx context.Context) error {
		info, err := s.store.NATS.Stream(targetStream).Info(ctx)
		if err == nil {
			info.Config.Subjects = []string{subjects}
			_, err = s.js.UpdateStream(ctx, info.Config)
		}
		return err
	})
}

type aging struct{ plain }

func (a aging) prepare(ctx context.Context, js jetstream.JetStream, replicas int) error {
	return forwarding(a).prepare(ctx, js, replicas)
}

func (a aging) settle(ctx context.Context, r *rig) error {
	if err := forwarding(a).settle(ctx, r); err != nil {
		return err
	}
	return r.watch(ctx, "the rows are trimmed", func(*status.Report) error {
		held, err := r.store.Output.Outbox(fwd.Lane{}).Held(ctx)
		if err == nil && held > 0 {
			return fmt.Errorf("%d are left", held)
		}
		return err
	})
}

func (a aging) judge(ctx context.Context, r *rig) (verdict, error) {
	stored, err := r.readInput(ctx, r.inputStreams(), a.records, false)
	if err != nil {
		return verdict{}, err
	}
	var output []check.Outcome
	err = r.each(ctx, targetStream, func(e *shardlog.Entry) error {
		row, err := decodeRow(e.Data, len(a.rules.Optional))
		output = append(output, row)
		return err
	})
	found, examples := a.rules.Compare(stored, output)
	return verdict{describe(output), found, examples}, err
}
