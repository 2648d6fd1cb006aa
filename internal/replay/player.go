package replay

import (
	"cmp"
	"fmt"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/names"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/report"
	"github.com/jetjoin/jetjoin/internal/record"
	"github.com/jetjoin/jetjoin/internal/spill"
)

// Player plays a shard's log to an operator, and keeps its place in the log. It starts out
// repeating decisions that a mark has committed already. If it reaches the mark with the
// mark's hash, the player is live: all further decisions are new.
//
// After any error a player is of no further use. Whoever gets a player must close it.
type Player struct {
	Operator operator.Operator
	// Cold is the operator's cold part, and Files names the files of the snapshot that it started with.
	Cold  *spill.Store
	Files []string
	// At is how far the player has come.
	At mark.Position
	// SnapshotDamage is set if the snapshot could not be read, so that the player started
	// from the log's first entry instead.
	SnapshotDamage *Damage

	snapshot         string // that it started at
	loop             Loop
	hooks            Hooks
	goal             mark.Position
	gapsAcceptedUpTo uint64
	live             bool
	err              error // that stopped the operator
}

// Hooks let the caller of a [Player] watch it. Each may be nil.
type Hooks struct {
	// OnEvent is called before the operator gets an event.
	OnEvent func(*shardlog.Event)
	// OnAdded is called after the operator has taken a record.
	OnAdded func(*record.Record)
	// OnOutcome is called with each decision. An error stops the operator, and is returned by the player.
	OnOutcome func(*operator.Outcome) error
}

// newPlayer returns a player that has no operator yet.
func (s Shard) newPlayer(goal mark.Position, gapsAcceptedUpTo uint64, hooks Hooks) *Player {
	p := &Player{hooks: hooks, goal: goal, gapsAcceptedUpTo: gapsAcceptedUpTo}
	p.loop = Loop{Decoder: shardlog.Decoder{Driven: s.Spec.Routed()}, BeforeEntry: p.beginEntry, OnEvent: p.apply, AfterEntry: p.endEntry}
	return p
}

// Live reports whether the player has reached the mark, so that its decisions are new.
func (p *Player) Live() bool { return p.live }

// Play plays an entry that comes after p.At.
func (p *Player) Play(e *shardlog.Entry) error { return p.loop.Play(e) }

// SkipTo moves on to a sequence, because the log has no entry between p.At and there.
// It returns a [*Damage] for a gap that worker resume has not accepted.
func (p *Player) SkipTo(seq uint64) error {
	if accounted := max(p.At.Seq, p.gapsAcceptedUpTo); seq > accounted {
		return &Damage{EntriesWere(accounted+1, seq) + " deleted from the log while still needed"}
	}
	return p.moveTo(max(seq, p.At.Seq))
}

func (p *Player) beginEntry(e *shardlog.Entry) error {
	if join := p.Operator.Spec(); shardlog.IsBarrier(e, join, join.Shards) {
		return names.ErrGrown
	}
	if err := p.SkipTo(e.Seq - 1); err != nil {
		return err
	}
	p.At.Hash = p.At.Hash.Entry(e.Seq, e.Stamp)
	p.loop.Decoder.Rules = p.Operator.Rules()
	return nil
}

func (p *Player) apply(event *shardlog.Event) {
	if p.Cold.Err() != nil { // the operator's state is void
		return
	}
	if p.hooks.OnEvent != nil {
		p.hooks.OnEvent(event)
	}
	Apply(p.Operator, event)
	if event.Kind == shardlog.Arrived && p.hooks.OnAdded != nil && p.err == nil {
		p.hooks.OnAdded(event.Record)
	}
}

func (p *Player) emit(o *operator.Outcome) bool {
	if p.err == nil {
		p.err = p.Err()
	}
	if p.err != nil {
		return false
	}
	p.At.Done++
	p.At.Hash = report.Hash(p.At.Hash, o)
	if p.hooks.OnOutcome != nil {
		p.err = p.hooks.OnOutcome(o)
	}
	if p.err == nil {
		p.checkGoal()
	}
	return p.err == nil
}

func (p *Player) endEntry(e *shardlog.Entry) error {
	if err := cmp.Or(p.err, p.Err()); err != nil {
		return err
	}
	if e.Stamp.After(p.At.Stamp) {
		p.At.Stamp = e.Stamp.UTC()
	}
	return p.moveTo(e.Seq)
}

// moveTo notes that every entry up to seq has been played, or is not in the log.
func (p *Player) moveTo(seq uint64) error {
	p.At.Seq, p.At.Done = seq, 0
	p.checkGoal()
	return p.err
}

func (p *Player) checkGoal() {
	switch {
	case p.live || !p.At.Reached(p.goal):
	case p.At.Hash == p.goal.Hash:
		p.live = true
	case p.SnapshotDamage != nil:
		p.err = &Damage{p.SnapshotDamage.Cause + ", and replaying the whole log with this file's settings does not give what was committed"}
	default:
		p.err = &Damage{fmt.Sprintf(
			"replaying the log up to entry %d does not give the decisions that were committed: the log or the snapshot has been changed", p.goal.Seq)}
	}
}
