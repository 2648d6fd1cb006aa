package forward

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jetjoin/jetjoin/internal/format/forwarding"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/store/target"
)

const (
	// A batch ends at this many messages or bytes. The reader fetches up to one more batch ahead.
	maxBatch, maxBatchBytes = 1000, 4 << 20
	commitPeriod            = 250 * time.Millisecond
	// trustTime is how long the forwarder may go on sending rows after it has stored its progress. It is
	// shorter than a lease, so a forwarder that was frozen must store its progress again, and so finds out
	// that it has been replaced, before it sends more.
	trustTime = 2 * time.Second
	// The forwarder checks whether the output stream was recreated or has lost its end when a message comes
	// after a pause of quietTime, and every [natsx.IdleTime] while no message comes.
	quietTime = time.Second
	// checkPeriod is how long the target streams' configs are trusted. After that they are fetched again
	// before a batch is sent.
	checkPeriod = time.Second
)

var (
	errStopped = errors.New("stopped")
	errRewound = errors.New("the output stream has changed")
)

// attempt is one spell of forwarding. It begins by looking in the target for rows that were already
// sent, and ends at the first failure, after which it is again unknown which rows the target has.
type attempt struct {
	Config
	progress *progress
	stop     <-chan struct{}

	// streams are those of the target, each with the last sequence that it is known to have stored.
	streams    []target.Stream
	checked    time.Time // when their configs were last looked at
	batchLimit int       // the most messages in the next batch
	polled     time.Time // when pollMarks last read the marks
	asked      time.Time // when askForUnconfirmed or askForAll last did a round
	filled     int       // how many of the lane's shards askForAll has asked
	restedAt   uint64    // the end of the output stream when rest last checked the target
	moved      bool      // whether the target has taken anything

	// keyParts gives each field of a view's subject its place in the key. It is nil until it is needed.
	keyParts map[string]int

	// What is known of the rows in the target.
	evidence  []evidence
	remade    *sentRows      // nil until it is needed
	revisions *lastRevisions // likewise
}

func (a *attempt) run(ctx context.Context) error {
	if _, err := a.progress.rewind(ctx); err != nil {
		return err
	}
	if err := a.progress.commit(ctx); err != nil { // from here on, an earlier forwarder's commits fail
		return err
	}
	if err := a.learnIdleRead(ctx); err != nil {
		return err
	}
	if err := a.findTarget(ctx); err != nil {
		return err
	}
	if err := a.gather(ctx); err != nil {
		return err
	}
	a.Latest.raiseFloor(a.progress.Latest)
	a.release()
	if err := a.progress.commit(ctx); err != nil { // tells the next forwarder where in the target to look
		return err
	}
	for {
		switch err := a.follow(ctx); {
		case errors.Is(err, errStopped):
			return a.progress.commit(ctx)
		case !errors.Is(err, errRewound):
			return err
		}
		a.evidence, a.remade, a.revisions, a.progress.changed = nil, nil, nil, true
	}
}

// findTarget looks up the target's streams, and adds any new stream to those that the progress lists.
func (a *attempt) findTarget(ctx context.Context) error {
	streams, err := a.Target.Streams(ctx)
	if err != nil {
		return targetError{err}
	}
	if a.isReplaced(streams) {
		a.Logger.Warn("the stream of output.subject has been made anew, so the view gives all its rows again")
		a.progress.Unfilled, a.progress.changed, a.filled, a.revisions = true, true, 0, nil
	}
	a.streams, a.checked = streams, time.Now()
	for _, stream := range a.streams {
		if p := a.progress; !slices.ContainsFunc(p.Targets, stream.Same) {
			p.Targets = append(p.Targets, forwarding.Target{Stream: stream.Stream, Filter: stream.Filter})
		}
	}
	return nil
}

// checkTarget checks the target streams again, at most once each checkPeriod. It catches changes that
// no publish ack would show: a stream that now sends rows back to the join, that drops rows which have no
// consumer, that has been made again without a view's rows, or that other lanes have added to.
func (a *attempt) checkTarget(ctx context.Context) error {
	if time.Since(a.checked) < checkPeriod {
		return nil
	}
	return a.findTarget(ctx)
}

// rest does what a lane that has had nothing for a while still has to: it keeps its place in the target close behind
// the other lanes' rows, or the next forwarder would have to read them all. A view's target needs its
// rows even if none changes.
func (a *attempt) rest(ctx context.Context) error {
	if a.progress.changed {
		return a.progress.commit(ctx)
	}
	if a.progress.end == a.restedAt && !a.forwardsView() {
		return nil
	}
	a.restedAt = a.progress.end
	err := a.checkTarget(ctx)
	if err == nil {
		a.release()
	}
	return err
}

func (a *attempt) follow(ctx context.Context) error {
	r := startReader(ctx, a.Outbox, a.progress.Next)
	defer r.close()
	for heard := time.Now(); ; {
		wait := natsx.UntilPoll(natsx.IdleTime)
		if a.progress.changed {
			wait = time.Until(a.progress.confirmed.Add(commitPeriod))
		} else if a.mayHaveUnconfirmed() || a.progress.Unfilled {
			wait = time.Until(a.asked.Add(askPeriod))
		}
		var first *shardlog.Entry
		var err error
		select {
		case next := <-r.entries:
			first, err = r.take(next)
		case <-time.After(wait):
			err = a.rest(ctx)
		case <-a.stop:
			return errStopped
		case <-ctx.Done():
			return ctx.Err()
		}
		if err == nil && time.Since(heard) > quietTime {
			var rewound bool
			if rewound, err = a.progress.rewind(ctx); rewound && err == nil {
				return errRewound
			}
		}
		if err == nil && first != nil {
			err = a.sendBatch(ctx, first, r)
			heard = time.Now()
		}
		if err == nil {
			err = a.pollMarks(ctx)
		}
		if err == nil {
			a.askForAll(ctx)
			err = a.askForUnconfirmed(ctx)
		}
		if err != nil {
			return err
		}
	}
}
