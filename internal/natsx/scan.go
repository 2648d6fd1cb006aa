package natsx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/stored"
)

// Forever is the end of a [Span] that follows a stream until the context ends.
const Forever uint64 = math.MaxUint64

// Span is the messages of a stream that match a filter, from one sequence to
// another, both included.
type Span struct {
	Stream, Filter string
	From, To       uint64
}

// Scan yields the messages of a span in order, through a consumer of its own
// that disturbs no other. It ends after the first error.
func (c *Client) Scan(ctx context.Context, span Span) iter.Seq2[*stored.Entry, error] {
	return c.Stream(span.Stream).ScanAny(ctx, []string{span.Filter}, span.From, span.To)
}

// ScanAny is [Client.Scan] for the messages that match any of some filters, which must not overlap.
func (s Stream) ScanAny(ctx context.Context, filters []string, from, to uint64) iter.Seq2[*stored.Entry, error] {
	return func(yield func(*stored.Entry, error) bool) {
		sc := &scanner{stream: s, filters: filters, next: max(from, 1), to: to}
		defer sc.close(ctx)
		for sc.next <= to {
			e, err := sc.read(ctx)
			if errors.Is(err, ErrNotFound) || err == nil && e.Seq > to || !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// ErrResumed is yielded by [Stream.Follow] before a message that did not come from the same consumer
// as the message before it. The stream may have been replaced in between, so the caller may want to
// check. The sequence goes on after it.
var ErrResumed = errors.New("reading has resumed")

// Follow is a [Client.Scan] without an end that also yields [ErrResumed].
func (s Stream) Follow(ctx context.Context, filter string, from uint64) iter.Seq2[*stored.Entry, error] {
	return func(yield func(*stored.Entry, error) bool) {
		sc := &scanner{stream: s, filters: []string{filter}, next: max(from, 1), to: Forever, needsConsumer: true}
		defer sc.close(ctx)
		for last := ""; ; last = sc.via {
			e, err := sc.read(ctx)
			if err == nil && (sc.via == "" || sc.via != last) && !yield(nil, ErrResumed) || !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// Walk is a slow [Client.Scan] of a span that has an end. Where it can, it asks for each
// message, so that the caller needs no right to make consumers on the stream.
func (c *Client) Walk(ctx context.Context, span Span) iter.Seq2[*stored.Entry, error] {
	return func(yield func(*stored.Entry, error) bool) {
		for span.From <= span.To {
			e, err := c.Stream(span.Stream).Next(ctx, span.Filter, span.From)
			if errors.Is(err, ErrNotFound) || err == nil && e.Seq > span.To || !yield(&e, err) || err != nil {
				return
			}
			if span.From = e.Seq + 1; !c.Stream(span.Stream).UsesAPI() {
				c.Scan(ctx, span)(yield)
				return
			}
		}
	}
}

// scanner reads a span through a consumer. A consumer may lose a message, sit on a replica that is
// behind, or stall with its server. So whenever the consumer has nothing to deliver, the scanner
// asks the stream's leader for the next message, and replaces a consumer that proves to be wrong.
type scanner struct {
	stream   Stream
	filters  []string
	next, to uint64
	// needsConsumer makes it an error that the stream allows no more consumers. Otherwise each message is then
	// fetched by its own request.
	needsConsumer bool

	via string // the consumer that gave the last message, or empty if the leader did

	consumer string // empty for none
	puller   *puller
	count    uint64 // deliveries so far
	drained  bool   // the last one was all that the consumer knew of

	quietSince time.Time // when the consumer was first found silent after the last message, or zero
}

// patience is how long a consumer may be silent before the leader is asked. After [IdleTime] without a message,
// the leader is asked only that often.
const patience = 2 * time.Second

// read returns the next message, or ErrNotFound at the end of a span that has one.
func (sc *scanner) read(ctx context.Context) (*stored.Entry, error) {
	for ctx.Err() == nil {
		var err error
		e := sc.receive(ctx)
		if sc.via = sc.consumer; e == nil {
			sc.via = ""
			e, err = sc.ask(ctx)
		}
		switch {
		case err == nil && e.Seq >= sc.next:
			sc.next, sc.quietSince = e.Seq+1, time.Time{}
			return e, nil
		case err == nil: // the leader had given it already
		case sc.to != Forever || !errors.Is(err, ErrNotFound) && !IsTransient(err):
			return nil, err
		case sc.consumer == "":
			time.Sleep(100 * time.Millisecond)
		}
	}
	return nil, ctx.Err()
}

// receive returns the consumer's next message, or nil if it is time to ask.
func (sc *scanner) receive(ctx context.Context) *stored.Entry {
	if sc.consumer == "" {
		return nil
	}
	var d Delivery
	if len(sc.puller.feed) > 0 {
		d = <-sc.puller.feed
	} else if sc.drained && sc.to != Forever || !sc.await(ctx, &d) {
		return nil
	}
	d.Taken()
	if sc.count++; d.count != sc.count {
		sc.close(ctx)
		return nil
	}
	sc.drained = d.last
	return new(d.Entry)
}

// await waits for a delivery, and reports whether one came before it was time to ask.
func (sc *scanner) await(ctx context.Context, d *Delivery) bool {
	wait, due := patience, time.Time{}
	if !sc.quietSince.IsZero() {
		if wait = UntilPoll(patience); time.Since(sc.quietSince) >= IdleTime-2*patience {
			due = NextPoll(time.Now(), IdleTime)
		}
	}
	for ; ; wait = UntilPoll(patience) {
		select {
		case *d = <-sc.puller.feed:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(wait):
		}
		if sc.drained = false; sc.quietSince.IsZero() {
			sc.quietSince = time.Now()
		}
		if sc.puller.isRefused() { // as after a restart of its server
			sc.close(ctx)
			return false
		} else if !time.Now().Before(due) {
			return false
		}
	}
}

// ask gets the next message from the stream's leader, and opens a consumer for the later messages if one is
// needed.
func (sc *scanner) ask(ctx context.Context) (*stored.Entry, error) {
	finite := sc.to != Forever
	if finite && !sc.stream.UsesAPI() {
		sc.close(ctx) // asking takes a consumer too, and the stream may allow no more
	}
	e, err := sc.stream.NextOfAny(ctx, sc.filters, sc.next)
	if last, known := errors.AsType[noneUpTo](err); known {
		sc.next = max(sc.next, uint64(last)+1)
	}
	switch {
	case err == nil && e.Seq < sc.to && !sc.drained:
		sc.close(ctx)
		err = sc.open(ctx, e.Seq) // whose first delivery will say whether this message is the last
	case errors.Is(err, ErrNotFound) && !finite && sc.consumer == "":
		return nil, cmp.Or(sc.open(ctx, sc.next), err)
	}
	sc.drained = false
	return &e, err
}

func (sc *scanner) open(ctx context.Context, from uint64) error {
	consumer, err := sc.stream.openReader(ctx, query{Seq: from, anyOf: sc.filters})
	if err == nil {
		sc.puller, err = sc.stream.pull(consumer, IdleTime, 0)
	}
	if IsRefusal(err, codeTooManyConsumers) && !sc.needsConsumer {
		return nil
	} else if err != nil {
		return fmt.Errorf("reading stream %s: %w", sc.stream.name, err)
	}
	sc.consumer, sc.count, sc.drained = consumer.CachedInfo().Name, 0, false
	return nil
}

func (sc *scanner) close(ctx context.Context) {
	if sc.consumer == "" {
		return
	}
	sc.puller.stop()
	sc.stream.closeReader(ctx, sc.consumer)
	sc.consumer, sc.drained = "", false
}
