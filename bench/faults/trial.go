//go:build unix

package main

import (
	"context"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/ops/health"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// trial is a round's input, and the judge of what comes of it.
type trial interface {
	// prepare makes what a user would have before the join.
	prepare(ctx context.Context, js jetstream.JetStream, replicas int) error
	// feed stores about n more records, and finish those that it has held back.
	feed(ctx context.Context, r *rig, n int) error
	finish(ctx context.Context, r *rig) error
	fed() int
	// settle waits until every record has its fate.
	settle(ctx context.Context, r *rig) error
	judge(ctx context.Context, r *rig) (verdict, error)
}

type verdict struct {
	// output says how much there was.
	output string
	check.Differences
	examples []string
}

// plain is the trial of a join that only matches.
type plain struct{ *load }

func (plain) prepare(context.Context, jetstream.JetStream, int) error { return nil }

func (p plain) feed(ctx context.Context, r *rig, n int) error {
	return r.flow.send(ctx, p.next(n), encode)
}

func (p plain) finish(ctx context.Context, r *rig) error {
	if err := r.flow.send(ctx, p.rest(), encode); err != nil {
		return err
	}
	return r.flow.send(ctx, p.closing(), encode)
}

func (p plain) fed() int { return len(p.records) }

func (p plain) settle(ctx context.Context, r *rig) error { return r.settle(ctx, p.fed()) }

func (p plain) judge(ctx context.Context, r *rig) (verdict, error) {
	stored, err := r.readInput(ctx, r.inputStreams(), p.records, p.timed)
	if err != nil {
		return verdict{}, err
	}
	output, err := r.readOutput(ctx)
	if err != nil {
		return verdict{}, err
	}
	found, examples := p.rules.Compare(stored, output)
	return verdict{describe(output), found, examples}, nil
}

// settle waits until so many records are read, and none waits.
func (r *rig) settle(ctx context.Context, records int) error {
	return r.await(ctx, "every record is settled", func(report *status.Report) bool {
		return read(report.Totals) >= records && report.Waiting == 0
	})
}

// report returns the join's committed state.
func (r *rig) report(ctx context.Context) (report *status.Report, err error) {
	err = retry(ctx, "reading the status", func(ctx context.Context) error {
		report, err = health.Check(ctx, r.store)
		return err
	})
	return report, err
}

func describe(output []check.Outcome) string {
	var partial, dead int
	for _, o := range output {
		if o.Reason != "" {
			dead++
		} else if o.Partial {
			partial++
		}
	}
	return fmt.Sprintf("%d rows (%d with nulls) and %d dead letters", len(output)-dead, partial, dead)
}
