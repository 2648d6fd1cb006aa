package shard

import (
	"fmt"

	"github.com/jetjoin/jetjoin/internal/format/mark"
	"github.com/jetjoin/jetjoin/internal/format/shardlog"
	"github.com/jetjoin/jetjoin/internal/operator"
	"github.com/jetjoin/jetjoin/internal/operator/match"
	"github.com/jetjoin/jetjoin/internal/record"
)

// replayer plays a log to a core and keeps its place. Up to the goal it repeats
// decisions that are committed already; past it, it is live.
type replayer struct {
	core    *match.Join
	decoder shardlog.Decoder
	at      mark.Position
	goal    mark.Position
	live    bool
	// rebuilding is why the replayer starts from the log's first entry and not
	// from the snapshot, if it does.
	rebuilding *Damage

	// onEvent is called before the core gets the event.
	onEvent func(*shardlog.Event)
	// onRead, if set, is called once the core has added a record.
	onRead func(source string, found *record.Reading)
	// onOutcome may return an error to stop the core, which ends the replayer.
	onOutcome func(*operator.Outcome) error
	err       error
}

func newReplayer(driven bool, goal mark.Position) *replayer {
	return &replayer{
		decoder: shardlog.Decoder{Driven: driven}, goal: goal,
		onEvent: func(*shardlog.Event) {}, onOutcome: func(*operator.Outcome) error { return nil },
	}
}

// Apply gives one event of a log to a core.
func Apply(core *match.Join, event *shardlog.Event) {
	switch event.Kind {
	case shardlog.TimePassed:
		core.Tick(event.Time)
	case shardlog.Arrived:
		if event.Again {
			core.AddAgain(event.Record)
		} else {
			core.Add(event.Record)
		}
	case shardlog.RowAgain:
		core.AddRow(event.Row)
	case shardlog.Refused:
		core.Refuse(event.Record, event.Reason, event.Detail)
	case shardlog.Cleared:
		core.ClearTable(event.Table)
	case shardlog.ClockLimited:
		core.LimitClock(event.Limits)
	case shardlog.Ended:
		core.End()
	}
}

// play plays the entry after r.at.
func (r *replayer) play(e *shardlog.Entry) error {
	r.at.Hash = r.at.Hash.Entry(e.Seq, e.Stamp)
	r.decoder.Rules = r.core.Rules()
	err := r.decoder.Decode(e, func(event *shardlog.Event) {
		r.onEvent(event)
		Apply(r.core, event)
		if event.Kind == shardlog.Arrived && r.onRead != nil && r.err == nil {
			r.onRead(event.Record.Source, r.core.Reader().Last())
		}
	})
	if err != nil {
		return err
	}
	if r.err != nil {
		return r.err
	}
	if e.Stamp.After(r.at.Stamp) {
		r.at.Stamp = e.Stamp.UTC()
	}
	return r.moveTo(e.Seq)
}

// moveTo notes that all entries up to seq are played, or not there to play.
func (r *replayer) moveTo(seq uint64) error {
	r.at.Seq, r.at.Done = seq, 0
	r.checkGoal()
	return r.err
}

// skipTo passes the hole, if any, from the replayer's place up to seq.
func (r *replayer) skipTo(seq, forgiven uint64) error {
	if seq > max(r.at.Seq, forgiven) {
		return holeIn(max(r.at.Seq, forgiven)+1, seq)
	}
	return r.moveTo(max(seq, r.at.Seq))
}

func (r *replayer) emit(o *operator.Outcome) bool {
	r.at.Done++
	r.at.Hash = r.at.Hash.Decision(o)
	if r.err = r.onOutcome(o); r.err == nil {
		r.checkGoal()
	}
	return r.err == nil
}

func (r *replayer) checkGoal() {
	switch {
	case r.live || !r.at.Reached(r.goal):
	case r.at.Hash == r.goal.Hash:
		r.live = true
	case r.rebuilding != nil:
		r.err = &Damage{r.rebuilding.Cause + ", and replaying the whole log with this file's settings does not give what was committed"}
	default:
		r.err = &Damage{fmt.Sprintf(
			"replaying the log up to entry %d does not give the decisions that were committed: the log or the snapshot has been changed", r.goal.Seq)}
	}
}
