//go:build unix

package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/bench/faults/check"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/ops/status"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/store/growth"
	"github.com/jetjoin/jetjoin/pkg/subjects"
)

const shardsBefore, shardsAfter = 4, 16

// With match: all a key has several rows, whose order can be judged. The timeout is shorter than an outage.
const grownSettings = `
  subject: mine.rows
shards: 4
match: all
select: [k, "a:id as a", "b:id as b"]
timeout: 4s
`

// grown and grownFrom go from 4 shards to 16, without from and with it.
var (
	grown = mode{
		name: "grow", pack: 1, file: grownSettings + "sources: {a: {}, b: {}}",
		rules: check.Join{Match: "all", Optional: []bool{false, false}, Wait: 4 * time.Second},
		trial: func(p plain) trial { return growing{forwarding{p}, false} }, faults: deck{growthAmidFaults},
	}
	grownFrom = mode{
		name: "grow-from", pack: 10, file: grownSettings + "sources: {a: {from: {subject: own.a, create: true}}, b: {from: {subject: own.b, create: true}}}",
		rules: check.Join{Match: "all", Optional: []bool{false, false}, Wait: 4 * time.Second, Slack: 500 * time.Millisecond},
		trial: func(p plain) trial { return growing{forwarding{p}, true} }, faults: deck{growthAmidFaults},
	}

	growthAmidFaults = fault{"grow from 4 shards to 16 amid a SIGKILL and a freeze, then have an outage", 2*long + outage.lasts, strike.grow, roomy, 2 * dear}
)

// grow kills one worker and freezes another while the shards are divided. A further freeze and an outage follow,
// because from then on children depend on their parents.
func (s strike) grow() error {
	err := retry(s.ctx, "beginning to grow", func(ctx context.Context) (err error) {
		if s.store, err = s.latest(ctx); err != nil || s.store.Topology().HasGrown() {
			return err
		}
		return growth.Begin(ctx, s.store, shardsAfter)
	})
	if err != nil {
		return err
	}
	sleep(s.ctx, time.Duration(s.luck)%(200*time.Millisecond))
	if err := s.killAndReplace(); err != nil {
		return err
	}
	s.lasts = long
	if err := s.freeze(); err != nil {
		return err
	}
	if err := s.await(s.ctx, "the join has grown", func(r *status.Report) bool { return !r.Growth.UnderWay() }); err != nil {
		return err
	}
	err = retry(s.ctx, "reading the topology", func(ctx context.Context) (err error) {
		s.store, err = s.latest(ctx)
		return err
	})
	for _, f := range []fault{longFreeze, outage} {
		if s.lasts, s.luck = f.lasts, s.luck/7; err == nil {
			err = s.endure(f)
		}
	}
	return err
}

// latest returns the rig's store with the stored topology or, with an error, as it is.
func (r *rig) latest(ctx context.Context) (*store.Store, error) {
	s, err := r.store.Latest(ctx)
	return cmp.Or(s, r.store), err
}

// growing is the trial of a join that grows. Without from, half the records come from a producer
// that hashes by the first number of shards throughout.
type growing struct {
	forwarding
	routed bool
}

func (g growing) feed(ctx context.Context, r *rig, n int) error { return g.send(ctx, r, g.next(n)) }

func (g growing) finish(ctx context.Context, r *rig) error { return g.send(ctx, r, g.rest()) }

func (g growing) send(ctx context.Context, r *rig, records []check.Record) error {
	byHand := func(rec check.Record) bool { return !g.routed && rec.ID%2 == 0 }
	if err := r.flow.send(ctx, slices.DeleteFunc(slices.Clone(records), byHand), encode); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(64)
	for _, rec := range records {
		if byHand(rec) {
			group.Go(func() error { return r.publishByHand(ctx, rec) })
		}
	}
	return group.Wait()
}

func (r *rig) publishByHand(ctx context.Context, rec check.Record) error {
	subject := subjects.In("bench", subjects.Shard(shardsBefore, strconv.Itoa(rec.Key)), sources[rec.Source])
	defer r.flow.stored.Add(1)
	return insist(ctx, "feeding by hand", func(ctx context.Context) error {
		_, err := r.producer.Publish(ctx, subject, encode(rec), jetstream.WithMsgID(strconv.Itoa(rec.ID)))
		return err
	})
}

func (g growing) judge(ctx context.Context, r *rig) (verdict, error) {
	stored, err := r.readInput(ctx, r.inputStreams(), g.records, false)
	if err != nil {
		return verdict{}, err
	}
	output, err := r.readOutput(ctx)
	if err != nil {
		return verdict{}, err
	}
	output = slices.DeleteFunc(output, func(o check.Outcome) bool { return o.Reason == "" })
	err = r.each(ctx, targetStream, func(e *shardlog.Entry) error {
		for line := range bytes.Lines(e.Data) {
			row, err := decodeRow(line, len(g.rules.Optional))
			if err != nil {
				return err
			}
			output = append(output, row)
		}
		return nil
	})
	if err != nil {
		return verdict{}, err
	}
	report, err := r.report(ctx)
	if err != nil {
		return verdict{}, err
	}
	passed := report.Sources[0].Passed + report.Sources[1].Passed
	if len(report.Shards) != shardsAfter || (passed == 0) != g.routed {
		return verdict{}, fmt.Errorf("the join has %d shards and has passed %d records on, which proves nothing", len(report.Shards), passed)
	}
	found, examples := g.rules.Compare(stored, output)
	found.Misordered, found.Miscounted = check.Misordered(stored, output, g.rules.Slack/10), max(read(report.Totals)-len(stored), len(stored)-read(report.Totals))
	return verdict{fmt.Sprintf("%s, with %d records passed on", describe(output), passed), found, examples}, nil
}
