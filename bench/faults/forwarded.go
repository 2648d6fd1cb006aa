//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ops/status"
)

// pipelines are the modes that do more than match.
var pipelines = []mode{forwarded, lookup, lookupLatest, chained, viewed, windowed}

const (
	targetStream, targetSubjects          = "MINE", "mine.>"
	subjectWithField, subjectWithoutField = "mine.{lane}", "mine.all"
)

// forwarded is the path that most users take: from their streams to their stream, one record or row a message.
var forwarded = mode{
	name: "forward", pack: 1, sites: nearby,
	trial: func(p plain) trial { return forwarding{p} },
	rules: check.Join{Match: "one", Optional: []bool{false, false}, Wait: 2 * time.Second, Slack: 500 * time.Millisecond},
	file: `
  subject: ` + subjectWithField + `
sources:
  a:
    from: {subject: own.a, create: true}
    compute:
      folded: lower(name)
    key: folded
    where: event % 7 != 0
    dedupe: {by: event, within: 1d}
  b:
    from: {subject: own.b, create: true}
    key: name
    where: event % 11 != 0
    dedupe: {by: event, within: 1d}
compute:
  total: a.id + b.id
  lane: a.k % 4
where: total % 5 != 0
select: ["a:k as k", "a:id as a", "b:id as b", total, lane]
timeout: 2s
retries: 0`,
}

// forwardedSieve tells the checker the expressions of that file.
var forwardedSieve = check.Sieve{
	Keeps:    func(r check.Record) bool { return r.Event%[]int{7, 11}[r.Source] != 0 },
	Passes:   func(row check.Outcome) bool { return (row.IDs[0]+row.IDs[1])%5 != 0 },
	Computes: func(row check.Outcome) string { return fmt.Sprintf("%d on mine.%d", row.IDs[0]+row.IDs[1], row.Key%4) },
}

// forwarding is the trial of a join whose rows go to the user's own stream, with a
// producer that sends some records twice.
type forwarding struct{ plain }

func (forwarding) prepare(ctx context.Context, js jetstream.JetStream, replicas int) error {
	_, err := createStream(ctx, js, jetstream.StreamConfig{Name: targetStream, Subjects: []string{targetSubjects}, Replicas: replicas, Duplicates: targetWindow})
	return err
}

func (f forwarding) feed(ctx context.Context, r *rig, n int) error {
	// A repeat is of an earlier call's record, so that it cannot overtake that.
	return r.flow.send(ctx, slices.Concat(f.again((n+5)/10), f.next(n)), encodeNamed)
}

func (f forwarding) finish(ctx context.Context, r *rig) error {
	return r.flow.send(ctx, f.rest(), encodeNamed)
}

func (f forwarding) settle(ctx context.Context, r *rig) error {
	if err := f.plain.settle(ctx, r); err != nil {
		return err
	}
	return r.await(ctx, "every row is forwarded", func(report *status.Report) bool { return report.Forwarder.Backlog == 0 })
}

func (f forwarding) judge(ctx context.Context, r *rig) (verdict, error) {
	stored, err := r.readInput(ctx, r.inputStreams(), f.records, false)
	if err != nil {
		return verdict{}, err
	}
	output, err := r.readForwarded(ctx)
	if err != nil {
		return verdict{}, err
	}
	report, err := r.report(ctx)
	if err != nil {
		return verdict{}, err
	}
	counts := check.Counts{RowsFiltered: int(report.RowsFiltered), Sent: int(report.Forwarder.Sent)}
	for i, source := range report.Sources[:len(counts.Sources)] {
		counts.Sources[i] = check.SourceCounts{In: int(source.In), Filtered: int(source.Filtered), Repeated: int(source.Repeated)}
	}
	found, examples := forwardedSieve.Compare(f.rules, stored, output, counts)
	return verdict{fmt.Sprintf("%s, counted as %+v", describe(output), counts), found, examples}, nil
}

// readForwarded returns the join's dead letters, and the rows in the user's stream.
func (r *rig) readForwarded(ctx context.Context) ([]check.Outcome, error) {
	output, err := r.readOutput(ctx)
	if err != nil {
		return nil, err
	}
	output = slices.DeleteFunc(output, func(o check.Outcome) bool { return o.Reason == "" })
	err = r.each(ctx, targetStream, func(e *shardlog.Entry) error {
		var row struct{ K, A, B, Total int }
		if err := json.Unmarshal(e.Data, &row); err != nil {
			return fmt.Errorf("message %d of the target is not one row: %w", e.Seq, err)
		}
		subject := e.Subject
		if subject == subjectWithoutField { // which stands for them all
			subject = fmt.Sprint("mine.", row.K%4)
		}
		output = append(output, check.Outcome{Key: row.K, IDs: []int{row.A, row.B}, Computed: fmt.Sprintf("%d on %s", row.Total, subject)})
		return nil
	})
	return output, err
}
