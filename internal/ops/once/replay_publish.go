package once

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/joinfile"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/store/catalog"
	"github.com/jetjoin/jetjoin/internal/store/target"
)

// replayHeader marks a row that a replay has published.
const replayHeader = "Join-Replay"

// Rows are published in batches of at most publishRows, and of about publishBytes.
const publishRows, publishBytes = 256, 1 << 20

// A batch that gets no answer is sent again after resendPause, for at most resendFor. That is well within a
// stream's usual duplicate window.
const resendPause, resendFor = 500 * time.Millisecond, time.Minute

// checkTo holds the subject to the rules of output.subject, which also keep rows out of the join's own sources.
func (r *Replay) checkTo() error {
	if err := joinfile.CheckRowSubject(r.Spec, r.To); err != nil {
		return fmt.Errorf("--to: %s", err.Problem)
	}
	return nil
}

// publisher stores rows, in order, in the streams that hold a subject.
type publisher struct {
	send   func([]*nats.Msg) []natsx.Receipt
	pause  func() error
	target *target.Target
	// run makes the messages' IDs differ from those of another replay, whose rows are no repeats.
	run    string
	batch  []*nats.Msg
	bytes  int
	stored uint64
}

// newPublisher fails if no stream holds the join's output.subject, or if rows would come back to the join from there.
func newPublisher(ctx context.Context, join *catalog.Join) (*publisher, error) {
	to, err := target.ForFlag(ctx, join, "--to")
	if err != nil {
		return nil, err
	}
	p := &publisher{target: to, run: "replay-" + rand.Text() + "-"}
	p.send = func(batch []*nats.Msg) []natsx.Receipt {
		return to.Send(ctx, batch, time.Now().Add(natsx.RequestTimeout))
	}
	p.pause = func() error {
		select {
		case <-time.After(resendPause):
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	return p, nil
}

func (p *publisher) add(outcome *operator.Outcome, text []byte) error {
	number := p.stored + uint64(len(p.batch)) + 1
	subject, err := p.target.Template.Render(text)
	if err != nil {
		return fmt.Errorf("row %d cannot be published, because %w", number, err)
	}
	msg := &nats.Msg{Subject: subject, Header: nats.Header{replayHeader: {"true"}}, Data: bytes.Clone(text)}
	if key := outcome.Key(); key != nil {
		msg.Header.Set(names.KeyHeader, names.KeyText(key))
	}
	msg.Header.Set(nats.MsgIdHdr, p.run+strconv.FormatUint(number, 10))
	if p.batch, p.bytes = append(p.batch, msg), p.bytes+len(text); len(p.batch) < publishRows && p.bytes < publishBytes {
		return nil
	}
	return p.flush()
}

// flush stores the batch. It sends rows again only if no later row has been stored, so that their order holds.
func (p *publisher) flush() error {
	batch := p.batch
	p.batch, p.bytes = nil, 0
	for start := time.Now(); len(batch) > 0; {
		receipts := p.send(batch)
		failed := slices.IndexFunc(receipts, func(r natsx.Receipt) bool { return r.Err != nil })
		if failed < 0 {
			p.stored += uint64(len(batch))
			return nil
		}
		p.stored, batch = p.stored+uint64(failed), batch[failed:]
		if time.Since(start) > resendFor || slices.ContainsFunc(receipts[failed:], func(r natsx.Receipt) bool { return !natsx.IsTransient(r.Err) }) {
			return fmt.Errorf("publishing row %d: %w", p.stored+1, receipts[failed].Err)
		}
		if err := p.pause(); err != nil {
			return err
		}
	}
	return nil
}

// withCount adds to the error that ended a replay how far publishing had come. p may be nil.
func (p *publisher) withCount(err error) error {
	if p == nil {
		return err
	}
	return fmt.Errorf("%w; at least %s had been published by then, which another replay would publish again", err, plural(p.stored, "row"))
}
