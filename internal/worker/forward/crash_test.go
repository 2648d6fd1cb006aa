package forward_test

import (
	"context"
	"errors"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/testkit"
	"github.com/jetjoin/jetjoin/internal/worker/forward"
)

// faulty stands between a forwarder and the server. Each write is two steps, its request
// and its answer, and one step is lost. It also hides the rows' ids from the server, so
// that no duplicate window makes up for a repeat.
type faulty struct {
	forward.Outbox
	forward.Target
	lost   int
	fatal  bool // whether all later steps are lost as well
	random *rand.Rand
	end    uint64 // of the output stream

	steps int
}

func (f *faulty) step() error {
	if f.steps++; f.steps == f.lost || f.fatal && f.steps > f.lost {
		return nats.ErrTimeout
	}
	return nil
}

func (f *faulty) Commit(ctx context.Context, p *forwarding.Progress, revision uint64) (uint64, error) {
	if err := f.step(); err != nil {
		return 0, err
	}
	revision, err := f.Outbox.Commit(ctx, p, revision)
	return revision, errors.Join(err, f.step())
}

const hiddenID = "Hidden-Id"

func (f *faulty) Send(ctx context.Context, messages []*nats.Msg, deadline time.Time) []natsx.Receipt {
	receipts := make([]natsx.Receipt, len(messages))
	for _, i := range f.random.Perm(len(messages)) {
		if receipts[i].Err = f.step(); receipts[i].Err != nil {
			continue
		}
		hidden := &nats.Msg{Subject: messages[i].Subject, Header: maps.Clone(messages[i].Header), Data: messages[i].Data}
		hidden.Header[hiddenID] = hidden.Header[jetstream.MsgIDHeader]
		hidden.Header.Del(jetstream.MsgIDHeader)
		receipts[i] = f.Target.Send(ctx, []*nats.Msg{hidden}, deadline)[0]
		if err := f.step(); err != nil {
			receipts[i] = natsx.Receipt{Err: err}
		}
	}
	return receipts
}

func (f *faulty) Stored(ctx context.Context, after forwarding.Target, since time.Time) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		for e, err := range f.Target.Stored(ctx, after, since) {
			if err == nil {
				e.Header[jetstream.MsgIDHeader] = e.Header[hiddenID]
			}
			if !yield(e, err) {
				return
			}
		}
	}
}

// Follow ends where the stream does, so that a run ends by itself and commits nothing for it.
func (f *faulty) Follow(ctx context.Context, from uint64) iter.Seq2[*shardlog.Entry, error] {
	return func(yield func(*shardlog.Entry, error) bool) {
		if from <= f.end {
			for e, err := range f.Outbox.Follow(ctx, from) {
				if !yield(e, err) {
					return
				} else if e.Seq == f.end {
					break
				}
			}
		}
		yield(nil, errEnd)
	}
}

var errEnd = errors.New("the end of the output stream")

// oneLane is a forwarder of both shards, so that its steps come in one order.
func (r *rig) oneLane() forward.Config {
	config := r.lanes()[0]
	config.Lane = forwarding.Lane{Route: r.route}
	config.Outbox = r.Store.Output.Outbox(config.Lane)
	return config
}

// runFaulty runs a forwarder to the end of the output stream or to its crash. It reports
// whether the step was reached.
func (r *rig) runFaulty(lost int, fatal bool) (struck bool) {
	r.t.Helper()
	config := r.oneLane()
	f := &faulty{Outbox: config.Outbox, Target: config.Target, lost: lost, fatal: fatal, end: r.marked[1], random: rand.New(rand.NewPCG(uint64(lost), 0))}
	config.Outbox, config.Target = f, f
	if err := forward.Run(r.t.Context(), nil, config); !errors.Is(err, errEnd) && !errors.Is(err, nats.ErrTimeout) {
		r.t.Fatalf("losing step %d: %v", lost, err)
	}
	return f.steps >= lost
}

func TestLossOfEveryStep(t *testing.T) {
	t.Parallel()
	large := row(1, strings.Repeat("x", 600), 2)
	sendable := []string{row(1, "eu", 0), row(2, "eu", 1), row(1, "us", 3), row(3, "us", 4), row(1, "eu", 5), row(2, "us", 6)}
	limited := func(c *jetstream.StreamConfig) { c.MaxMsgSize = 500 }
	for name, c := range map[string]struct {
		output string
		stream jetstream.StreamConfig
		want   []string
	}{
		"stream":     {"subject: billing.{region}", billing(limited), sendable},
		"packs":      {"subject: billing.all", billing(limited), sendable},
		"cohorts":    {"subject: billing.all", billing(limited), sendable},
		"work queue": {"subject: billing.{region}", billing(func(c *jetstream.StreamConfig) { limited(c); c.Retention = jetstream.WorkQueuePolicy }), sendable},
		"bucket": {"subject: $KV.B.{region}", billing(func(c *jetstream.StreamConfig) {
			limited(c)
			c.Subjects, c.MaxMsgsPerSubject = []string{"$KV.B.>"}, 1
		}), sendable[4:]},
	} {
		for how, fatal := range map[string]bool{"a crash": true, "a lost message": false} {
			t.Run(name+" and "+how, func(t *testing.T) {
				t.Parallel()
				r := newRig(t, c.output, c.stream)
				r.cohorts, r.singly = name == "cohorts", name == "packs"
				testkit.Must(t, r.prepareLanes(r.oneLane()))
				begun, err := r.Store.Bucket.Key(t.Context(), r.oneLane().Lane.Key())
				testkit.Must(t, err)
				r.commit(slices.Insert(slices.Clone(sendable[:3]), 2, large)...)
				r.commit(sendable[3:]...)

				lost := 1
				for ; r.runFaulty(lost, fatal); lost++ {
					r.runFaulty(3+lost%4, true) // the next one crashes too
					r.finish(uint64(len(sendable)))
					r.holds("BILLING", c.want...)

					testkit.Must(t, r.JS.DeleteStream(t.Context(), "BILLING"))
					r.setStream(c.stream)
					_, err := r.Store.Bucket.PutKey(t.Context(), r.oneLane().Lane.Key(), begun.Data)
					testkit.Must(t, err)
				}
				if lost < 2*len(sendable) {
					t.Fatalf("there were only %d steps", lost)
				}
			})
		}
	}
}

// finish runs a forwarder that loses nothing, and checks its counts and that the target
// has been written once for each row.
func (r *rig) finish(sent uint64) {
	r.t.Helper()
	config := r.oneLane()
	f := &faulty{Outbox: config.Outbox, Target: config.Target, end: r.marked[1], random: rand.New(rand.NewPCG(0, 0))}
	last := &lastProgress{Outbox: f}
	config.Outbox, config.Target = last, f
	if err := forward.Run(r.t.Context(), nil, config); !errors.Is(err, errEnd) {
		r.t.Fatal(err)
	}
	info, err := r.Store.NATS.Stream("BILLING").Info(r.t.Context())
	testkit.Must(r.t, err)
	if p := last.progress; p.Sent != sent || p.Refused != 1 || p.Expired != 0 || len(p.Ahead) > 0 || info.State.LastSeq != sent {
		r.t.Fatalf("the target was written %d times for %d rows, and the progress is %+v", info.State.LastSeq, sent, p)
	}
}

// lastProgress keeps hold of the progress that a forwarder goes on changing after a commit.
type lastProgress struct {
	forward.Outbox
	progress *forwarding.Progress
}

func (l *lastProgress) Commit(ctx context.Context, p *forwarding.Progress, revision uint64) (uint64, error) {
	l.progress = p
	return l.Outbox.Commit(ctx, p, revision)
}
