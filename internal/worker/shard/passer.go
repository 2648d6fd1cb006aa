package shard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/natsx"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
)

const (
	// holdTime is how long children go on waiting for their parent after it last had a record for one.
	holdTime = 10 * time.Minute
	// While they wait, the parent tells them its time whenever that moves, but at most every tellPeriod.
	// A child that needs a later time from a quiet parent appends a tick to the parent's log.
	tellPeriod = 25 * time.Millisecond
	// maxPassedBytes is how much a parent gathers for its children before it sends that.
	maxPassedBytes = 1 << 20
	// passedCursor names a bundle's one cursor, which is just past its last record in the parent's log.
	passedCursor = "parent"
)

// passer passes records on to a shard's children, in a join without from. They are the records that
// a producer has hashed by an earlier number of shards. A replay offers each record again, and the
// cursor in the child's last bundle keeps it from being sent twice.
//
// No mark may be committed while the passer has unsent records: the next owner might not replay them.
type passer struct {
	children   []*child
	shards     int
	maxMessage int

	now   time.Time // the shard's log time
	until time.Time // the log time until which the children wait
	sent  time.Time // when bundles were last sent, by this process's clock
	bytes int       // of the unsent records

	record *record.Record // the record that is being played, if it may have to be passed on
	passed bool           // whether that has been done
}

// child is a shard that records are passed to.
type child struct {
	number int
	stride int // the number of shards that it was made among: its keys are those of number+n*stride
	log    shardlog.Log
	writer *shardlog.BundleWriter // nil until it is opened, and after an error
	unsent []shardlog.Item
}

// newPasser returns nil for a shard that has no children to pass records to.
func (o *owner) newPasser() *passer {
	p := &passer{shards: o.shards(), maxMessage: o.MaxMessage, now: o.player.Operator.Stats().LogTime}
	for _, g := range o.Topology.Growths() {
		for _, n := range g.Children(o.Number) {
			if n < p.shards {
				p.children = append(p.children, &child{number: n, stride: g.To, log: o.Sibling(n)})
			}
		}
	}
	if o.Spec.Routed() || p.children == nil {
		return nil
	}
	return p
}

// noteEvent is called before the operator gets an event, and reports whether it has passed a record on.
// A table's change is looked at here, since it may be for this shard and for its children too.
func (p *passer) noteEvent(event *shardlog.Event, op operator.Operator) (passed bool) {
	p.record, p.passed = nil, false
	if event.Kind == shardlog.TimePassed && event.Time.After(p.now) {
		p.now = event.Time
	}
	if event.Kind != shardlog.Arrived || event.Again {
		return false
	}
	if p.record = event.Record; !spec.KindOf(op.Spec(), spec.InputIndex(op.Spec(), p.record.Source)).IsTable() {
		return false
	}
	if found := op.Reader().Locate(op.Reader().Open(p.record)); !found.Ignored() {
		reached, _ := strconv.Atoi(string(p.record.Header.Get(shardlog.ShardsHeader))) // zero if the producer does not say
		p.offer(found, reached)
	}
	return p.passed
}

// noteOutcome reports whether an outcome is the refusal of a record that belongs to a child. If so,
// the record is passed on instead. first says that noteEvent has not passed it on already.
func (p *passer) noteOutcome(o *operator.Outcome, op operator.Operator) (instead, first bool) {
	if o.Kind != operator.Dead || o.Reason != record.WrongShard || p.record == nil {
		return false, false
	}
	if p.passed {
		return true, false
	}
	p.offer(op.Reader().Last(), 0)
	return p.passed, p.passed
}

// offer queues the current record for each child that needs it, itself or for its own children.
// The producer has sent the record to the shards below reached already.
func (p *passer) offer(found *record.Reading, reached int) {
	var item shardlog.Item
	for _, c := range p.children {
		if c.number < reached || !c.needs(found, p.shards) {
			continue
		}
		if !p.passed {
			item.Record = *p.record
			item.Header, item.Data = slices.Clone(item.Header), bytes.Clone(item.Data)
			p.passed, p.bytes = true, p.bytes+shardlog.ItemSize(p.record)
			p.until = latest(p.until, p.now.Add(holdTime))
		}
		c.unsent = append(c.unsent, item)
	}
}

func (c *child) needs(found *record.Reading, shards int) bool {
	for shard := c.number; shard < shards; shard += c.stride {
		if found.Reaches(shard) {
			return true
		}
	}
	return false
}

// hasNews reports whether a child may be waiting for a time that the shard has reached.
func (p *passer) hasNews() bool {
	return slices.ContainsFunc(p.children, func(c *child) bool {
		return c.writer == nil || c.writer.Label().Time.Before(p.until) && c.writer.Label().Time.Before(p.now)
	})
}

// send tries once to store the unsent records, and to tell the time to each child that waits for it.
func (p *passer) send(ctx context.Context, serverTime time.Time) error {
	p.sent = time.Now()
	for _, c := range p.children {
		if c.writer != nil {
			continue
		}
		w, err := shardlog.OpenBundleWriter(ctx, c.log, shardlog.Passed, p.maxMessage, 1)
		if err != nil {
			return err
		}
		if c.writer, p.until = w, latest(p.until, w.Label().Until); w.Last() == 0 { // every producer hashed by the old number until now
			p.until = latest(p.until, serverTime.Add(holdTime))
		}
	}
	var group errgroup.Group
	group.SetLimit(16)
	for _, c := range p.children {
		group.Go(func() (err error) {
			if err = c.send(ctx, p.now, p.until); err != nil {
				c.writer = nil // the next one reads what has been stored
				return fmt.Errorf("shard %d: %w", c.number, err)
			}
			return nil
		})
	}
	err := group.Wait()
	if !slices.ContainsFunc(p.children, func(c *child) bool { return len(c.unsent) > 0 }) {
		p.bytes = 0
	}
	return err
}

// send stores the child's unsent records, and then says that the parent has reached the log time now.
func (c *child) send(ctx context.Context, now, until time.Time) error {
	w := c.writer
	told := w.Label().Time
	label := func() shardlog.Label { return shardlog.Label{Time: told.UTC(), Until: until.UTC()} }
	for _, item := range c.unsent {
		// If the parent's log has lost its end, new records have the old ones' positions, but later stamps.
		cursor := w.Cursors[passedCursor]
		if (shardlog.Cursor{Seq: item.Seq, Index: item.Index}).Before(cursor) && item.Stored.UnixNano() <= cursor.Stamp {
			continue
		}
		if told = latest(told, item.Stored); !w.Add(&item) {
			if err := w.Send(ctx, label()); err != nil {
				return err
			}
			addAlone(w, &item)
		}
		w.Cursors[passedCursor] = shardlog.Cursor{Seq: item.Seq, Index: item.Index + 1, Stamp: max(cursor.Stamp, item.Stored.UnixNano())}
	}
	if waits := told.Before(until) && told.Before(now); waits || w.HasItems() || w.Last() == 0 {
		told = latest(told, now)
		if err := w.Send(ctx, label()); err != nil {
			return err
		}
	}
	c.unsent = nil
	return nil
}

// addAlone adds an item to an empty bundle. If it does not fit, the child makes a dead letter that says where it is.
func addAlone(w *shardlog.BundleWriter, item *shardlog.Item) {
	if !w.Add(item) {
		item.Fault = fmt.Sprintf("the record of %d bytes was hashed by an earlier number of shards, and is too large to be passed on: it is at sequence %d of the log that holds %s",
			len(item.Data), item.Seq, item.Subject)
		item.Header, item.Data = nil, nil
		w.Add(item)
	}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// passOn returns once the passer has no unsent record. It also tells the children the time, if that is due.
func (o *owner) passOn(ctx context.Context) error {
	p := o.passer
	if p == nil || p.bytes == 0 && (!p.hasNews() || time.Since(p.sent) < tellPeriod) {
		return nil
	}
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := p.send(ctx, o.ticker.now())
		if err == nil || !natsx.IsTransient(err) && !errors.Is(err, natsx.ErrConflict) && !errors.Is(err, natsx.ErrFull) {
			return err
		}
		if o.Logger.Warn("cannot pass records on to the shard that has their keys, and will try again", "error", err); p.bytes == 0 {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// untilPassing returns how long it is until the shard's children are next told the time, if they have yet to hear it.
func (o *owner) untilPassing() (wait time.Duration, needed bool) {
	if o.passer == nil || !o.passer.hasNews() {
		return 0, false
	}
	return tellPeriod - time.Since(o.passer.sent), true
}

// endHold moves a quiet shard's time past the end of its children's wait, so that they are told of that end.
func (o *owner) endHold(ctx context.Context) error {
	p := o.passer
	if p == nil || !p.now.Before(p.until) || o.ticker.until(p.until) > 0 || o.ticker.lastTick > o.player.At.Seq {
		return nil
	}
	return o.appendTick(ctx)
}

// countPassed counts a record of an input as passed on. If it was passed on instead of being played here,
// the child counts it as read.
func (o *owner) countPassed(input int, first, instead bool) {
	if !o.player.Live() {
		return
	}
	counts := o.mark.Counts.Source(input)
	if first {
		counts.Passed++
	}
	if instead {
		counts.In--
	}
}
