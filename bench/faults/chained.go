//go:build unix

package main

import (
	"context"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/bench/faults/check"
)

// chainRules are those of each of the two joins.
var chainRules = check.Join{Match: "one", Optional: []bool{false, false}, Wait: 2 * time.Second, Slack: 500 * time.Millisecond}

// chained joins a with b, and then with c by another key, which shards them differently.
var chained = mode{
	name: "chain", pack: 10,
	trial: func(p plain) trial { return chaining{p} },
	rules: check.Join{Match: "one", Optional: []bool{false, false, false}},
	file: `
sources:
  a: {from: {subject: own.a, create: true}}
  b: {from: {subject: own.b, create: true}}
select: [k, "a:id as a", "b:id as b", "a:id as id", "a:name as name"]
timeout: 2s
retries: 0`,
	reader: `
sources:
  rows: {from: {join: bench}, key: name}
  c: {from: {subject: third.c, create: true}, key: name}
select: ["c:k as k", "rows:id as a", "c:id as b"]
timeout: 2s
retries: 0`,
}

// chaining is the trial of a chain of two.
type chaining struct{ plain }

func (c chaining) feed(ctx context.Context, r *rig, n int) error { return c.send(ctx, r, c.next(n)) }

func (c chaining) finish(ctx context.Context, r *rig) error { return c.send(ctx, r, c.rest()) }

func (chaining) send(ctx context.Context, r *rig, records []check.Record) error {
	first, second := check.ByJoin(records)
	if err := r.flow.send(ctx, first, encodeNamed); err != nil {
		return err
	}
	return r.reader.flow.send(ctx, second, encodeNamed)
}

func (c chaining) settle(ctx context.Context, r *rig) error {
	first, second := check.ByJoin(c.records)
	if err := r.settle(ctx, len(first)); err != nil {
		return err
	}
	report, err := r.report(ctx)
	if err != nil {
		return err
	}
	return r.reader.settle(ctx, int(report.Rows)+len(second))
}

func (c chaining) judge(ctx context.Context, r *rig) (verdict, error) {
	stored, err := r.readInput(ctx, slices.Concat(r.inputStreams(), r.reader.inputStreams()), c.records, false)
	if err != nil {
		return verdict{}, err
	}
	var outputs [2][]check.Outcome
	for i, link := range r.chain() {
		if outputs[i], err = link.readOutput(ctx); err != nil {
			return verdict{}, err
		}
	}
	report, err := r.reader.report(ctx)
	if err != nil {
		return verdict{}, err
	}
	found, examples := chainRules.CompareChain(stored, outputs[0], outputs[1])
	found.Miscounted += int(report.Router.Sources[0].Missed)
	return verdict{describe(outputs[0]) + ", and then " + describe(outputs[1]), found, examples}, nil
}
