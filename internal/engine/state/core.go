// Package state is the core of a join: it holds one shard's waiting records,
// matches them and times them out.
//
// It decides and does not act. A [Core] has no connection, clock or goroutine, so
// the same log always gives the same outcomes, and a crashed worker's decisions
// can be made again.
package state

import (
	"fmt"
	"hash/maphash"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/engine/eventtime"
	"github.com/jetjoin/jetjoin/internal/engine/record"
	"github.com/jetjoin/jetjoin/internal/engine/spec"
	"github.com/jetjoin/jetjoin/internal/format"
	"github.com/jetjoin/jetjoin/internal/format/names"
)

// Core joins the records of one shard. It is not safe for concurrent use.
type Core struct {
	join     *spec.Spec
	rules    format.Version // of deciding
	shard    int
	required sourceSet
	waits    []time.Duration // by source
	subjects []string        // by source: the usual subject, which records need not keep
	reader   *record.Reader
	mode     mode

	clock  clock
	store  store
	index  index
	timers timers
	crowds map[string]*crowd // by key
	seed   maphash.Seed      // places keys in the index, whose order decides nothing

	emit    func(*Outcome) bool
	stopped bool

	// Scratch space.
	out          Outcome
	group, row   group
	spans, topic []byte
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
func New(join *spec.Spec, shard int, emit func(*Outcome) bool) (*Core, error) {
	return NewAt(format.Newest, join, shard, emit)
}

// NewAt is [New] with the rules of a given version.
func NewAt(rules format.Version, join *spec.Spec, shard int, emit func(*Outcome) bool) (*Core, error) {
	reader, err := record.NewReader(join)
	if err != nil {
		return nil, err
	}
	reader.Rules = rules
	c := &Core{
		join: join, rules: rules, shard: shard, required: requiredOf(join), reader: reader, emit: emit,
		clock: clock{Now: never}, crowds: map[string]*crowd{}, seed: maphash.MakeSeed(),
		group: make(group, len(join.Sources)), row: make(group, len(join.Sources)),
	}
	c.index.store, c.timers.store = &c.store, &c.store
	c.index.grow()
	for i, source := range join.Sources {
		c.waits = append(c.waits, join.Wait(i))
		c.subjects = append(c.subjects, names.In(join.Name, shard, source.Name))
	}
	if c.mode = (windowed{c}); join.Match == spec.MatchOne {
		c.mode = single{c}
	}
	return c, nil
}

// Tick tells the core that the log has reached a time. An earlier time than it
// has seen changes nothing.
func (c *Core) Tick(t time.Time) {
	c.clock.pass(unixNano(t), c.join)
	c.expire()
}

// End closes every window, for input that has an end. No record may follow.
func (c *Core) End() {
	c.clock.Now = forever
	c.expire()
}

// NextTick returns the log time at which a Tick may next decide something, and
// false if nothing is waiting.
func (c *Core) NextTick() (time.Time, bool) {
	r := c.timers.due(forever)
	if r == none {
		return time.Time{}, false
	}
	return time.Unix(0, c.clock.wake(c.store.slot(r).deadline, c.join)), true
}

// Add takes a record that arrived at the time of the latest Tick. It keeps no
// reference to rec. The caller must leave out redeliveries: each call is a new record.
func (c *Core) Add(rec *record.Record) {
	if c.stopped {
		return
	}
	found := c.reader.Read(rec)
	switch {
	case len(found.RawKey) > 0 && found.Shard != c.shard:
		c.refuse(rec, found.RawKey, record.WrongShard, fmt.Sprintf(
			"the key belongs to shard %d of %d, but the record was published to shard %d", found.Shard, c.join.Shards, c.shard))
	case found.Reason != "":
		c.refuse(rec, found.RawKey, found.Reason, found.Detail)
	case c.join.Timed() && found.Time.UnixNano() > max(c.clock.Log, unixNano(rec.Stored))+int64(eventtime.MaxAhead):
		c.refuse(rec, found.RawKey, record.Invalid, "the record is dated "+found.Time.UTC().Format(time.RFC3339)+", over an hour after it arrived")
	case len(found.RawKey) == 0:
		r := c.admit(rec, found, c.clock.Now)
		c.reportAlone(r)
		c.release(r)
	case c.join.Timed():
		c.clock.observe(found.Source, found.Time.UnixNano(), c.join)
		c.expire()
		c.place(c.admit(rec, found, found.Time.UnixNano()))
	default:
		c.place(c.admit(rec, found, max(c.clock.Now, 0)))
	}
}

// admit stores the record that the reader has just read.
func (c *Core) admit(rec *record.Record, found *record.Reading, t int64) ref {
	held := contents{key: found.RawKey, header: rec.Header, data: found.Data}
	if rec.Subject != c.subjects[found.Source] {
		c.topic = append(c.topic[:0], rec.Subject...)
		held.subject = c.topic
	}
	return c.keep(slot{seq: rec.Seq, index: rec.Index, source: uint8(found.Source), time: t, stored: unixNano(rec.Stored)}, &held)
}

// keep stores a record whose data has just been scanned.
func (c *Core) keep(rec slot, held *contents) ref {
	c.spans = c.reader.AppendSpans(c.spans[:0], int(rec.source), held.data)
	held.spans = c.spans
	rec.hash, rec.deadline = uint32(maphash.Bytes(c.seed, held.key)), never
	return c.store.add(rec, held)
}

func (c *Core) place(r ref) {
	c.mode.arrive(r)
	c.expire() // a record behind the clock may be due already
	for limit := c.join.WaitingLimit(); c.store.cost > limit && !c.stopped; {
		c.bury(c.store.oldest, record.Overflow, 0, fmt.Sprintf(
			"the shard's waiting records passed max_waiting of %s, and this was the oldest", humanize.Bytes(uint64(limit))))
	}
}

func (c *Core) expire() {
	for r := c.timers.due(c.clock.Now); r != none && !c.stopped; r = c.timers.due(c.clock.Now) {
		c.mode.expire(r)
	}
}

// wait makes r findable by its partners until a deadline.
func (c *Core) wait(r ref, deadline int64) {
	rec := c.store.slot(r)
	if rec.deadline == never {
		if c.index.add(r); len(c.crowds) > 0 {
			c.enterCrowd(r)
		}
	}
	// An anchor must close while the partners that close with it are still held.
	c.timers.set(r, deadline, c.join.Match != spec.MatchOne && rec.source != anchor)
}

func (c *Core) release(r ref) {
	if c.store.slot(r).deadline != never {
		if c.index.remove(r); len(c.crowds) > 0 {
			c.leaveCrowd(r)
		}
	}
	c.store.remove(r)
}
