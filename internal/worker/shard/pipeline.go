package shard

import (
	"context"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/jetjoin/jetjoin/internal/format/deadletter"
	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/store"
	"github.com/jetjoin/jetjoin/internal/worker/commit"
)

// A part is sealed at one of the first limits. At one of the others, reading
// waits for commits.
const (
	maxPartBytes   = 1 << 20
	maxPartAnswers = 2000

	maxMessagesInFlight = 2 * store.MaxBatch
	maxBytesInFlight    = 8 << 20
	maxPartsInFlight    = 64
)

// outbox gathers outcomes into parts, and holds what must wait for each part
// to be stored.
type outbox struct {
	messages []*nats.Msg
	bytes    int
	timeouts []Timeout
	sample   *deadletter.Letter // the part's first dead letter, to log

	outSubject string
	text       []byte // scratch for one row
	pack       []byte // rows that are not yet a message
	packed     int
	packRoom   int

	sealed   mark.Position // as of the last part
	inFlight []flight
	load     struct{ messages, bytes int } // of inFlight together
}

// flight is a part that is not known to be stored.
type flight struct {
	commit          uint64
	messages, bytes int
	// These may be acted on only once the part is stored.
	answers  []answer
	timeouts []Timeout
	sample   *deadletter.Letter
}

func (b *outbox) add(msg *nats.Msg) {
	b.messages = append(b.messages, msg)
	b.bytes += len(msg.Data)
}

// sealIfFull leaves room in a part for what one more outcome and sealing add.
func (o *owner) sealIfFull(ctx context.Context) error {
	if len(o.messages)+3 <= commit.MaxPartMessages && o.bytes+len(o.pack) < min(maxPartBytes, o.MaxMessage/2) &&
		len(o.answers)+len(o.fresh) < maxPartAnswers {
		return nil
	}
	o.seal()
	for o.load.messages >= maxMessagesInFlight || o.load.bytes >= maxBytesInFlight || len(o.inFlight) >= maxPartsInFlight {
		if err := o.await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// sealIfWorthIt seals a part that is not full. Several may queue, so that a row
// is in the very next batch, unless that would leave packs half empty.
func (o *owner) sealIfWorthIt() {
	if len(o.inFlight) == 0 || o.Spec.Output.Pack == 1 && len(o.inFlight) < maxPartsInFlight/2 && len(o.deliveries) == 0 {
		o.seal()
	}
}

// seal hands what has been gathered to the committer.
func (o *owner) seal() {
	o.closePack()
	early := o.shed()
	if o.live && o.at != o.sealed {
		o.mark.Counts.AckedEarly += early
		o.submit(o.markNow())
		return
	}
	// There are only answers, about outcomes in parts that went before.
	if last := len(o.inFlight) - 1; last >= 0 {
		o.inFlight[last].answers = append(o.inFlight[last].answers, o.answers...)
	} else {
		o.send(o.answers)
	}
	o.answers = o.answers[:0]
}

// markNow returns the mark of this moment.
func (o *owner) markNow() *mark.Mark {
	m, stats := o.mark.Clone(), o.core.Stats()
	m.Position, m.Held, m.HeldBytes, m.Oldest, m.Clock = o.at, stats.Held, stats.Bytes, stats.Oldest, stats.Clock
	return m
}

func (o *owner) submit(m *mark.Mark) {
	o.mark.Commit++
	m.Commit, o.sealed = o.mark.Commit, m.Position
	o.lane.Submit(commit.Part{Messages: o.messages, Bytes: o.bytes, Mark: m})
	o.inFlight = append(o.inFlight, flight{m.Commit, len(o.messages), o.bytes, slices.Clone(o.answers), o.timeouts, o.sample})
	o.load.messages += len(o.messages)
	o.load.bytes += o.bytes
	o.messages, o.bytes, o.answers, o.timeouts, o.sample = nil, 0, o.answers[:0], nil, nil
}

// collect acts on the parts that have been stored.
func (o *owner) collect() error {
	stored, err := o.lane.Progress()
	for len(o.inFlight) > 0 && o.inFlight[0].commit <= stored {
		f := o.inFlight[0]
		o.inFlight = slices.Delete(o.inFlight, 0, 1)
		o.load.messages -= f.messages
		o.load.bytes -= f.bytes
		o.send(f.answers)
		for _, t := range f.timeouts {
			o.OnTimeout(t)
		}
		if l := f.sample; l != nil {
			o.Logger.Warn("dead letter", "reason", l.Reason, "source", l.Source, "seq", l.Seq, "detail", l.Detail)
		}
	}
	return err
}

func (o *owner) send(answers []answer) {
	for _, a := range answers {
		o.Storage.Answer(a.reply, a.verdict)
	}
}

func (o *owner) await(ctx context.Context) error {
	select {
	case <-o.lane.Changed():
		return o.collect()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// drain waits until every sealed part is stored.
func (o *owner) drain(ctx context.Context) error {
	for len(o.inFlight) > 0 {
		if err := o.await(ctx); err != nil {
			return err
		}
	}
	return nil
}

// flush waits until everything decided so far is stored.
func (o *owner) flush(ctx context.Context) error {
	o.seal()
	return o.drain(ctx)
}
