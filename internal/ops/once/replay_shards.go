package once

import (
	"cmp"
	"container/heap"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/format/tablestats"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/form"
	"github.com/jetjoin/jetjoin/internal/replay"
	"github.com/jetjoin/jetjoin/internal/spec"
	"github.com/jetjoin/jetjoin/internal/spill"
	"github.com/jetjoin/jetjoin/internal/version"
)

// chunkSize is the unit in which spilled files are checked.
const chunkSize = 1 << 20

// shards has an operator for each of a join's shards. One operator would not do, because each shard of a live
// join has its own clock and its own limits. The shards take turns by log time, so that the rows of
// all of them come in the order in which they became due.
type shards struct {
	all     []*shard
	turn    *shard // whose event is being played
	onEvent func(*shardlog.Event)
	err     error // that stopped an operator
}

type shard struct {
	number   int
	operator operator.Operator
	cold     *spill.Store
	decoder  shardlog.Decoder
	entries  uint64    // played so far
	now      time.Time // of the last tick

	// next is the log time of the shard's next step, and resume takes that step.
	next   time.Time
	resume func() (time.Time, bool)
}

// steps plays something to a shard. It yields each later log time before it moves the shard on to that time.
type steps = iter.Seq[time.Time]

// open starts the operators, whose outcomes go to out. The caller must close g, also after an error.
func (g *shards) open(ctx context.Context, join *spec.Spec, resources *spill.Resources, out *output) (err error) {
	for n := range spec.TopologyOf(join).Count() {
		s := &shard{number: n, cold: resources.NewStore(ctx, chunkSize), decoder: shardlog.Decoder{Driven: true}}
		g.all = append(g.all, s)
		s.operator, err = form.New(version.Newest, join, n, s.cold, func(outcome *operator.Outcome) bool {
			if g.err = cmp.Or(g.err, ctx.Err(), s.cold.Err()); g.err == nil {
				out.shard = n
				g.err = out.add(outcome)
			}
			return g.err == nil
		})
		if err != nil {
			return err
		}
		if limiter, limits := s.operator.(operator.RowLimiter); limits {
			limiter.LimitRows(out.maxRow())
		}
	}
	return nil
}

// close deletes what has been spilled.
func (g *shards) close() {
	for _, s := range g.all {
		s.cold.Close()
	}
}

// play gives each shard its next bundle.
func (g *shards) play(bundles [][]byte) error {
	g.takeTurns(func(s *shard) steps { return g.bundleSteps(s, bundles[s.number]) })
	for _, s := range g.all {
		if g.err == nil {
			s.cold.FitNow(s.operator) // a shard that got nothing may have to give way to the others
			g.err = s.cold.Err()
		}
		if table := s.operator.FullTable(); table != nil && g.err == nil {
			g.err = fmt.Errorf("table %s holds more than its max_held of %s in shard %d, where a live join would stop too: raise max_held, or remove it",
				table.Name, humanize.Bytes(uint64(table.MaxHeld)), s.number)
		}
	}
	return g.err
}

func (g *shards) bundleSteps(s *shard, bundle []byte) steps {
	return func(yield func(time.Time) bool) {
		s.entries++
		entry := &shardlog.Entry{Seq: s.entries, Subject: shardlog.Router.Subject(s.operator.Spec().Name, s.number), Data: bundle}
		goOn := true
		err := s.decoder.Decode(entry, func(event *shardlog.Event) {
			if goOn && event.Kind == shardlog.TimePassed {
				goOn = s.approach(event.Time, yield)
			}
			if goOn = goOn && g.err == nil; goOn {
				g.onEvent(event)
				replay.Apply(s.operator, event)
			}
		})
		g.err = cmp.Or(g.err, err)
	}
}

// approach ticks at each deadline before t, and then waits for the shard's turn at t.
func (s *shard) approach(t time.Time, yield func(time.Time) bool) bool {
	if !t.After(s.now) {
		return true
	}
	// An operator that waits for another join asks for the very next nanosecond, and would do so for ever.
	for due, waits := s.operator.NextTick(); waits && due.Before(t) && due.After(s.now.Add(1)) && !s.now.IsZero(); due, waits = s.operator.NextTick() {
		if !s.tick(due, yield) {
			return false
		}
	}
	s.now = t
	return yield(t)
}

func (s *shard) tick(t time.Time, yield func(time.Time) bool) bool {
	if !yield(t) {
		return false
	}
	s.now = t
	s.operator.Tick(t)
	return true
}

// unfinished counts waiting records and open windows.
type unfinished struct{ records, windows uint64 }

func (s *shard) unfinished() unfinished {
	stats := s.operator.Stats()
	return unfinished{uint64(stats.Held), uint64(stats.Windows.Open)}
}

// end brings the shards to the time at which the input ends, and returns what they then hold.
// It lets time run on until those are settled, as in a live join that gets nothing more.
func (g *shards) end(until time.Time) (held unfinished, _ error) {
	g.takeTurns(func(s *shard) steps {
		return func(yield func(time.Time) bool) {
			s.operator.LimitClock(nil)
			if !s.approach(until, yield) {
				return
			}
			s.operator.Tick(until)
			own := s.unfinished()
			held = unfinished{held.records + own.records, held.windows + own.windows}
			for due, waits := s.operator.NextTick(); waits && due.After(s.now) && s.unfinished() != (unfinished{}); due, waits = s.operator.NextTick() {
				if !s.tick(due, yield) {
					return
				}
			}
			s.operator.End()
			g.err = cmp.Or(g.err, s.cold.Err())
		}
	})
	return held, g.err
}

// takeTurns runs the steps of all shards to their end, always going on with the shard whose next time is the earliest.
func (g *shards) takeTurns(stepsOf func(*shard) steps) {
	var waiting byNextStep
	step := func(s *shard) (more bool) {
		g.turn = s
		s.next, more = s.resume()
		return more
	}
	for _, s := range g.all {
		resume, stop := iter.Pull(stepsOf(s))
		defer stop()
		if s.resume = resume; step(s) {
			heap.Push(&waiting, s)
		}
	}
	for len(waiting) > 0 && g.err == nil {
		if step(waiting[0]) {
			heap.Fix(&waiting, 0)
		} else {
			heap.Pop(&waiting)
		}
	}
}

// stats adds up the shards' tables, and a view's rows. A table that every shard has a copy of counts once.
func (g *shards) stats() ([]tablestats.Stats, tablestats.View) {
	join, whole := g.all[0].operator.Spec(), g.all[0].operator.Stats()
	for _, s := range g.all[1:] {
		stats := s.operator.Stats()
		whole.View.Add(stats.View)
		for i, part := range stats.Tables {
			t := &whole.Tables[i]
			t.Hits, t.Misses, t.Dropped = t.Hits+part.Hits, t.Misses+part.Misses, t.Dropped+part.Dropped
			if spec.Divided(join, &join.Tables[i]) {
				t.Keys, t.Versions, t.Bytes = t.Keys+part.Keys, t.Versions+part.Versions, t.Bytes+part.Bytes
			}
		}
	}
	return whole.Tables, whole.View
}

// byNextStep is a [heap.Interface].
type byNextStep []*shard

func (h byNextStep) Len() int      { return len(h) }
func (h byNextStep) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byNextStep) Push(s any)   { *h = append(*h, s.(*shard)) }

func (h byNextStep) Less(i, j int) bool {
	return cmp.Or(h[i].next.Compare(h[j].next), cmp.Compare(h[i].number, h[j].number)) < 0
}

func (h *byNextStep) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
