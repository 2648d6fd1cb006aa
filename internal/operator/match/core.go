// Package match is the core of a join: it holds one shard's waiting records,
// matches them and times them out.
//
// It decides and does not act. A [Join] has no connection, clock or goroutine, so
// the same log always gives the same outcomes, and a crashed worker's decisions
// can be made again.
package match

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Join joins the records of one shard. It is not safe for concurrent use.
type Join struct {
	join     *spec.Spec
	rules    version.Number // of deciding
	shard    int
	timed    bool  // records carry their own time
	limit    int64 // max_waiting
	required sourceSet
	waits    []time.Duration // by source
	subjects []string        // by input: the usual subject, which records need not keep
	reader   *record.Reader
	mode     mode

	clock    clock
	store    store
	index    index
	timers   timers // of deadlines on the clock
	holds    timers // of deadlines in the log's time
	reach    reach
	departed departed
	crowds   map[string]*crowd // by key
	seen     seen
	tables   []*lookupTable
	pending  pending

	uncomputed uncomputed

	// swept is the clock as far as deadlines have been met. When that leaps, this follows
	// by each of them, so that a history keeps the versions that their rows need.
	swept int64
	// plain says that every match is a row as it is: there is no table, compute or where, and nothing uncomputed.
	plain bool

	// fromFiles says that records have no arrival but the newest time among them.
	fromFiles bool

	guest *record.Record // that of the store's guest

	emit    operator.Emit
	stopped bool

	// Scratch space.
	out          outcome
	group, row   group
	passing      record.Record
	spans, topic []byte
	computed     []byte
	text         []byte
}

// mode is what the values of the match setting differ in.
type mode interface {
	// arrive decides about a record that is stored but not yet waiting.
	arrive(r ref)
	// expire decides about a record whose deadline has passed: it must be
	// released or given a later one.
	expire(r ref)
	// lacking returns the sources that a waiting record has no partner from.
	lacking(r ref) sourceSet
}

// New returns the empty core of a shard, which decides by the newest rules.
//
// It calls emit with each outcome as it is decided, so a record with a million
// matches needs no memory for them. If emit returns false the core stops in
// mid-decision, and is of no further use.
func New(join *spec.Spec, shard int, emit operator.Emit) (*Join, error) {
	return NewAt(version.Newest, join, shard, emit)
}

// NewAt is [New] with the rules of a given version, to replay what that has stored.
func NewAt(rules version.Number, join *spec.Spec, shard int, emit operator.Emit) (*Join, error) {
	c := new(Join)
	if err := c.reset(rules, join, shard, emit); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Join) reset(rules version.Number, join *spec.Spec, shard int, emit operator.Emit) error {
	reader, err := record.NewReader(join)
	if err != nil {
		return err
	}
	reader.Replay(rules)
	*c = Join{
		join: join, rules: rules, shard: shard, required: requiredOf(join), reader: reader, emit: emit,
		timed: join.Timed(), limit: join.WaitingLimit(),
		clock: clock{Now: never}, swept: never, crowds: map[string]*crowd{},
		group: make(group, len(join.Sources)), row: make(group, len(join.Sources)),
	}
	c.index.store, c.store.lodge = &c.store, c.lodge
	c.timers, c.holds = newTimers(&c.store, 0, len(join.Sources)), newTimers(&c.store, onHold, len(join.Sources))
	c.departed = newDeparted(join.Shards)
	c.index.grow()
	c.plain = len(join.Tables) == 0 && len(join.Compute) == 0 && join.Where == ""
	c.seen, c.pending = newSeen(join), newPending()
	for i, name := range spec.InputNames(join) {
		c.subjects = append(c.subjects, names.In(join.Name, shard, name))
		if i < len(join.Sources) {
			c.waits = append(c.waits, join.Wait(i))
		} else {
			c.tables = append(c.tables, c.newLookupTable(i))
		}
	}
	switch {
	case len(join.Sources) == 1:
		c.mode = lone{single{c}}
	case join.Match == spec.MatchOne:
		c.mode = single{c}
	default:
		c.mode = windowed{c}
	}
	return nil
}

// Tick tells the core that the log has reached a time. An earlier time than it
// has seen changes nothing.
func (c *Join) Tick(t time.Time) {
	if c.fromFiles {
		t = time.Time{} // a $time that a file supplies is only a value
	} else {
		c.reader.Now = t
	}
	c.passInSteps(unixNano(t))
}

// pass stops at the end of each hold on the way, so that the order of outcomes does
// not depend on how often the core is told the time.
func (c *Join) pass(to int64) {
	c.seen.expire(max(c.clock.Log, to))
	for r := c.holds.due(to); r != none && !c.stopped; r = c.holds.due(to) {
		end := c.store.slot(r).deadline + 1
		c.clock.pass(end, c.join)
		c.expire()
		c.endHolds(end)
	}
	c.clock.pass(to, c.join)
	c.endWaits(c.clock.Log)
	c.expire()
}

// ReadFiles says that the records come from files, which were not published at any
// time. The newest time so far then counts as their arrival, so any date will do.
// A time that lacks its year is taken to be near now.
func (c *Join) ReadFiles(now time.Time) { c.fromFiles, c.reader.Now = true, now }

// Reader returns the core's own, which knows what the records so far have had and lacked.
func (c *Join) Reader() *record.Reader { return c.reader }

// End closes every window, for input that has an end. No record may follow.
func (c *Join) End() {
	for c.fromFiles && c.timed && !c.stopped { // so that each row has the time at which it is due
		next, waiting := c.NextTick()
		if !waiting || next.UnixNano() <= c.clock.Log {
			break
		}
		c.pass(next.UnixNano())
	}
	c.clock.Now = forever
	c.expire()
	c.endHolds(forever)
	c.endWaits(forever)
}

// NextTick returns the log time at which a Tick may next decide something, and
// false if nothing is waiting.
func (c *Join) NextTick() (time.Time, bool) {
	next := forever
	if r := c.timers.due(forever); r != none {
		next = c.clock.wake(c.store.slot(r).deadline, c.join)
	}
	if r := c.holds.due(forever); r != none {
		next = min(next, c.store.slot(r).deadline+1)
	}
	if next = min(next, c.pending.nextEnd()); next == forever {
		return time.Time{}, false
	}
	return time.Unix(0, next), true
}

func (c *Join) expire() {
	for r := c.timers.due(c.clock.Now); r != none && !c.stopped; r = c.timers.due(c.clock.Now) {
		c.swept = max(c.swept, c.store.slot(r).deadline+1)
		c.mode.expire(r)
	}
	if c.clock.Now != forever {
		c.swept = c.clock.Now
	}
}

// wait makes r findable by its partners until a deadline on the clock.
func (c *Join) wait(r ref, deadline int64) { c.waitOn(&c.timers, r, deadline) }

// waitLike has r wait as long as another record does, by whichever time.
func (c *Join) waitLike(r ref, other *slot) {
	if other.flags&onHold != 0 {
		c.waitOn(&c.holds, r, other.deadline)
	} else {
		c.waitOn(&c.timers, r, other.deadline)
	}
}

func (c *Join) waitOn(ts *timers, r ref, deadline int64) {
	rec := c.store.slot(r)
	if r == c.store.guest {
		c.lodge()
	}
	if rec.deadline == never {
		if c.index.add(r); len(c.crowds) > 0 {
			c.enterCrowd(r)
		}
	}
	if ts == &c.timers {
		c.reach.wait = max(c.reach.wait, deadline-rec.time)
	}
	// An anchor must close while the partners that close with it are still held.
	ts.set(r, deadline, c.join.Match != spec.MatchOne && rec.source != anchor)
}

func (c *Join) release(r ref) {
	if c.store.slot(r).deadline != never {
		if c.index.remove(r); len(c.crowds) > 0 {
			c.leaveCrowd(r)
		}
	}
	c.store.remove(r)
}
