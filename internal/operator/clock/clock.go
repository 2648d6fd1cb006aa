// Package clock is an operator's sense of time, which comes only from the operator's input.
//
// There are two times. Log time is when records arrived. Deadlines are compared with the
// clock's Now, which equals log time unless records carry a time of their own (event time).
// With event time, Now follows the slowest source, less the join's lateness. A source that has
// sent nothing for the join's idle is silent, and holds Now back no longer.
package clock

import (
	"time"

	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/version"
)

// Clock is one shard's clock.
//
// Now depends on the records and their log times alone: ticks in between make Now known
// sooner, and never change it.
type Clock struct {
	State
	// ExpiredUpTo is the last deadline that has been handled. It trails Now after a jump, so
	// that a history keeps the versions that the remaining deadlines need.
	ExpiredUpTo int64

	arrivals       Arrivals
	rules          version.Number
	sources        []spec.Source
	timed          bool // records carry their own time
	idle, lateness int64
}

// State is what a snapshot has of a [Clock].
type State struct {
	Log int64 `json:"log"` // the latest time that the log has shown
	Now int64 `json:"now"`
	// Sources is empty until the first record with a time of its own.
	Sources []progress `json:"sources,omitempty"`
	// Limit is nil unless a join that this join reads holds Now back.
	Limit *limit `json:"limit,omitempty"`
}

// progress is how far one source has come.
type progress struct {
	Newest int64 `json:"newest"` // the latest time on the source's records
	Heard  int64 `json:"heard"`  // the log time of the source's last record
}

// Moment is a point in an operator's work, in log time and on the clock.
type Moment struct{ Log, Now int64 }

// New returns a clock that has been told no time, and whose records come [FromLog].
func New(join *spec.Spec, rules version.Number) *Clock {
	return &Clock{
		State: State{Now: Never}, ExpiredUpTo: Never,
		rules: rules, sources: join.Sources, timed: join.Timed(), idle: int64(join.Idle), lateness: int64(join.Lateness),
	}
}

// Restore sets a new clock to the state in a snapshot.
func (c *Clock) Restore(stored State) { c.State, c.ExpiredUpTo = stored, stored.Now }

// TakeOver sets a new clock to the time of a clock that had other settings.
func (c *Clock) TakeOver(from *Clock) {
	c.State, c.ExpiredUpTo, c.arrivals = from.State, from.ExpiredUpTo, from.arrivals
}

// Moment returns the moment of whatever is being decided.
func (c *Clock) Moment() Moment { return Moment{c.Log, c.ExpiredUpTo} }

// Pass moves log time on. An earlier time changes nothing.
func (c *Clock) Pass(to int64) {
	if c.timed {
		c.passSilences(to)
	} else {
		c.Now = max(c.Now, to)
	}
	c.Log = max(c.Log, to)
}

// passSilences moves Now as one source after another falls silent, up to a log time.
func (c *Clock) passSilences(to int64) {
	for len(c.Sources) > 0 && c.Log < to {
		next := c.nextSilence()
		if next == Forever {
			c.runOn(to - c.Log)
			return
		}
		c.Log = min(next, to)
		c.followSlowest()
	}
}

// End puts Now after every deadline.
func (c *Clock) End() { c.Now = Forever }

// Observe moves the clock by a record's own time. stored is when the record was stored, or zero.
func (c *Clock) Observe(source int, own, stored int64) {
	if !c.byV1() {
		own = c.Believable(own, stored)
		c.endSilence()
	}
	for len(c.Sources) < len(c.sources) {
		// Sources that were never heard fall silent an instant before the others, which then set Now.
		c.Sources = append(c.Sources, progress{Newest: Never, Heard: c.Log - 1})
	}
	c.Sources[source] = progress{max(c.Sources[source].Newest, own), c.Log}
	c.followSlowest()
}

// Confirm moves the clock by the time of a record that it has already observed with an earlier time.
func (c *Clock) Confirm(source int, own int64) {
	c.Sources[source].Newest = max(c.Sources[source].Newest, own)
	c.followSlowest()
}

// endSilence is called when a record arrives. If all sources were silent, it restarts the idle period of each.
// Otherwise, after an outage, the first source to send its backlog would move the clock on, and the other
// sources' records would be late.
func (c *Clock) endSilence() {
	if c.nextSilence() == Forever {
		for i := range c.Sources {
			c.Sources[i].Heard = c.Log - 1
		}
	}
}

// followSlowest brings Now up to the slowest source that is not silent.
func (c *Clock) followSlowest() {
	slowest := Forever
	for _, s := range c.Sources {
		if s.Heard+c.idle > c.Log {
			slowest = min(slowest, s.Newest)
		}
	}
	if slowest != Forever && slowest != Never {
		c.advance(slowest - c.lateness)
	}
}

// runOn advances Now at the pace of log time, while every source is silent.
func (c *Clock) runOn(elapsed int64) {
	now := c.unlimited()
	if now == Never { // a shortened idle has silenced all sources at once
		for _, s := range c.Sources {
			now = max(now, s.Newest)
		}
		if now == Never { // no record's time has been confirmed yet
			return
		}
		now -= c.lateness
	}
	if now != Forever {
		c.advance(now + elapsed)
	}
}

// nextSilence returns the log time at which the next source falls silent.
func (c *Clock) nextSilence() int64 {
	next := Forever
	for _, s := range c.Sources {
		if at := s.Heard + c.idle; at > c.Log {
			next = min(next, at)
		}
	}
	return next
}

// WhenPast returns the earliest log time at which, with no further record, Now may be past
// a deadline, or would be past it without a limit.
func (c *Clock) WhenPast(deadline int64) int64 {
	now := c.unlimited()
	if now > deadline && c.Limit != nil {
		return c.Log + 1
	}
	if next := c.nextSilence(); next != Forever {
		return next
	}
	if now == Never {
		return c.Log + 1
	}
	// A wait of centuries would overflow, and too early an answer does no harm.
	return c.Log + min(max(deadline, now), now+int64(spec.MaxDuration)) - now + 1
}

// usualLag is how far the newest times of two healthy sources may differ, whatever lateness is.
const usualLag = 5 * time.Second

// Slowest returns the source that holds the clock back, if any does. Some source is always the
// slowest, but one that keeps up with the others is not named: only Until is set then.
func (c *Clock) Slowest() operator.Slowest {
	source, until := 0, time.Time{}
	at, others := Forever, Never // how far that source has come, and how far the furthest has
	if l := c.Limit; l != nil && l.At < l.Unlimited {
		source, until, at, others = l.Source, Time(c.Log+c.idle), l.At, l.Unlimited
	} else {
		for i, s := range c.Sources {
			if silent := s.Heard + c.idle; silent > c.Log && s.Newest < at {
				source, until, at = i, Time(silent), s.Newest
			}
			others = max(others, s.Newest)
		}
	}
	if until.IsZero() {
		return operator.Slowest{}
	}
	if at != Never && Time(others).Sub(Time(at)) <= max(time.Duration(c.lateness), usualLag) {
		return operator.Slowest{Until: until}
	}
	return operator.Slowest{Source: c.sources[source].Name, Until: until}
}
